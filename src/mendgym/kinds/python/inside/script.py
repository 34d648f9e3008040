"""The job that runs a program on one input, as `python program.py < input` would."""

import atexit
import os
import sys

from mendgym.kinds.python.inside.program import Meter, compile_counted, describe, execute
from mendgym.sandbox.channel import Channel


def run(host: Channel) -> None:
    source, budget, given = host.receive()
    _become_stdin(given)
    meter, code, failure = Meter(budget), None, None
    try:
        code = compile_counted(source)
        execute(code, "__main__")
    except SystemExit as error:
        failure = describe(error) if error.code else None
    except BaseException as error:  # noqa: BLE001 - the program's own failure
        failure = describe(error)
    _shut_down()
    host.send([code is not None, failure, meter.steps])


def _become_stdin(text: str) -> None:
    """A real file, because programs read it through sys.stdin, open(0) and os.read() alike."""
    with open("input", "w+", encoding="utf-8", errors="replace", newline="") as file:
        os.unlink("input")
        file.write(text)
        file.seek(0)
        os.dup2(file.fileno(), 0)


def _shut_down() -> None:
    """What the interpreter would do on its way out."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.__stdout__):
        if stream and not getattr(stream, "closed", False):
            stream.flush()
