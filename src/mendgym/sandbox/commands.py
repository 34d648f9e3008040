"""Running any command in a sandbox that can change one folder."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mendgym.core.errors import InputError
from mendgym.sandbox import view
from mendgym.sandbox.channel import Channel
from mendgym.sandbox.inside import command
from mendgym.sandbox.inside.walls import Plan
from mendgym.sandbox.isolation import start_worker
from mendgym.sandbox.limits import MIB, Breach, Limits

COMMAND_LIMITS = Limits(
    cpu_seconds=600,
    wall_seconds=600,
    memory_bytes=4096 * MIB,
    processes=256,
    output_bytes=16 * MIB,
    file_bytes=256 * MIB,
)


@dataclass(frozen=True)
class Completed:
    exit_code: int
    """Negative for a signal, and 127 if the command could not be started."""
    stdout: str
    stderr: str
    breach: Breach | None


def run_command(
    arguments: Sequence[str],
    folder: Path,
    venv: Path | None = None,
    limits: Limits = COMMAND_LIMITS,
    without: Mapping[str, str] | None = None,
) -> Completed:
    """Runs in `folder`, with `venv` read-only and first on the PATH. No shell is involved."""
    if not arguments:
        raise InputError("the command is empty")
    if not folder.is_dir():
        raise InputError(f"cannot run a command in {folder}: no such folder")
    readable, environment = view.own_interpreter(), {}
    if venv is not None:
        venv = venv.absolute()
        if not (venv / "pyvenv.cfg").is_file():
            raise InputError(f"{venv} is not a virtual environment: it has no pyvenv.cfg")
        readable = view.virtual_environment(venv)
        environment = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:/usr/bin:/bin"}

    def converse(cell: Channel) -> Any:
        cell.send([list(arguments), str(folder.resolve()), environment])
        return cell.receive()

    jobs = [command.__name__]
    plan = Plan(jobs, readable, view.spellings([folder]), view.hidden(), dict(without or {}))
    with closing(start_worker(plan)) as worker:
        report = worker.run(jobs, limits, converse)
    (cell,) = report.cells
    exit_code, cpu_seconds = report.result or (cell.exit_code or 1, 0.0)
    out_of_time = exit_code < 0 and cpu_seconds > 0.9 * limits.cpu_seconds
    return Completed(
        exit_code,
        cell.stdout.decode(errors="replace"),
        cell.stderr.decode(errors="replace"),
        Breach.TIME if out_of_time else report.breach,
    )
