"""A worker: a warm interpreter that forks each episode's cells.

Tasks and answers go from the host straight to the cells, so no fork inherits another's secrets.
"""

import gc
import os
import signal
import site
import socket
import sys
from contextlib import suppress

from mendgym.sandbox.channel import Channel, ChannelError
from mendgym.sandbox.inside.cells import Cells, Ends, Job
from mendgym.sandbox.inside.walls import NamespacesRefusedError, Plan, Walls
from mendgym.sandbox.limits import Limits


def main(control: int, temporary: str) -> None:
    host = Channel(socket.socket(fileno=control))
    plan = Plan(*host.receive())
    try:
        walls = Walls(plan, temporary)
    except NamespacesRefusedError as error:
        host.send({"refused": f"the system forbids them ({error})"})
        return
    _furnish(plan, walls.scratch)
    try:
        with suppress(ChannelError):  # The host has gone, which is how a worker is told to stop.
            host.send({"missing": walls.missing})
            while True:
                _run_episode(host, walls)
    finally:
        if not walls.private:
            os.rmdir(walls.scratch)


def _furnish(plan: Plan, scratch: str) -> None:
    """What cells inherit."""
    os.environ.update(HOME=scratch, TMPDIR=scratch)
    sys.argv = ["program.py"]
    sys.path = [entry for entry in sys.path if f"{entry}/".startswith(tuple(plan.readable))]
    sys.set_int_max_str_digits(0)
    site.setquit()
    # A namespace's first process receives only the signals that it has handlers for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.collect()
    gc.freeze()  # Or a cell's first collection would copy every page.


def _run_episode(host: Channel, walls: Walls) -> None:
    names, limits = host.receive()
    width = len(Ends._fields)
    _, given, _, _ = socket.recv_fds(host.connection, 1, width * len(names))
    if not given:
        raise ChannelError("the other end is closed")
    ends = [Ends(*given[start : start + width]) for start in range(0, len(given), width)]
    cells = Cells(walls, Limits(*limits))
    try:
        cells.start([_job(name) for name in names], ends)
        host.send(cells.processes)
        cells.watch(host.connection)
    finally:
        report = cells.end()
    host.receive()
    host.send(report)


def _job(name: str) -> Job:
    job: Job = sys.modules[name].run
    return job
