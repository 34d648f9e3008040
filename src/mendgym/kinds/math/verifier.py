"""The job that runs math-verify. It is sandboxed, as SymPy evaluates what it parses."""

from math_verify import parse, verify

from mendgym.sandbox.channel import Channel


def run(host: Channel) -> None:
    expected, given = host.receive()
    host.send(_compare(expected, given))


def _compare(expected: str, given: str) -> str:
    # Its own timeouts read the wall clock; the cell's limit is on processor time.
    if not (found := parse(given, parsing_timeout=None)):
        return "unparsable"
    same = verify(parse(expected, parsing_timeout=None), found, timeout_seconds=None)
    return "solved" if same else "wrong"


# Once in the worker, so that every cell inherits compiled patterns and a warm parser.
for _sample in (r"\boxed{\left(\frac{1}{2}, 3\sqrt{2}\pi\right)}", r"\boxed{x^2+1}", "It is 1.5."):
    _compare(r"\boxed{2}", _sample)
