"""The job that runs one command, as a child, so that it gets signals as usual."""

import os
import sys

from mendgym.sandbox.channel import Channel

NOT_STARTED = 127


def run(host: Channel) -> None:
    arguments, folder, environment = host.receive()
    if not (child := os.fork()):
        try:
            host.connection.close()
            os.chdir(folder)
            os.execvpe(arguments[0], arguments, {**os.environ, **environment})
        except (OSError, ValueError) as error:
            print(f"cannot run {arguments[0]}: {error}", file=sys.stderr, flush=True)
        os._exit(NOT_STARTED)
    while True:
        process, status, usage = os.wait3(0)  # Orphans are reaped on the way.
        if process == child:
            host.send([os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime])
            return
