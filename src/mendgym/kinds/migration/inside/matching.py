"""The job that runs a model's regular expression, which may never finish."""

import re
import warnings

from mendgym.sandbox.channel import Channel


def run(host: Channel) -> None:
    pattern, replacement, texts = host.receive()
    warnings.simplefilter("ignore")
    try:
        compiled = re.compile(pattern)
        if replacement is None:
            host.send([matching_lines(compiled, text) for text in texts])
        else:
            host.send([compiled.subn(replacement, text) for text in texts])
    except (re.error, IndexError, OverflowError, RecursionError, MemoryError) as error:
        host.send(str(error) or type(error).__name__)


def matching_lines(pattern: re.Pattern[str], text: str) -> list[int]:
    lines = text.removesuffix("\n").split("\n")
    return [number for number, line in enumerate(lines, start=1) if pattern.search(line)]
