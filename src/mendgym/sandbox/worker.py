"""The host's hold on one worker process."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from mendgym.core.errors import InfrastructureError
from mendgym.sandbox.channel import Channel, ChannelError
from mendgym.sandbox.inside.scratch import wipe
from mendgym.sandbox.inside.walls import Plan
from mendgym.sandbox.limits import Breach, Limits

T = TypeVar("T")

_PATIENCE_SECONDS = 120
"""How long past any limit a worker may stay silent before it counts as hung."""
_BOOTSTRAP = (
    "import sys; control, temporary, *sys.path = sys.argv[1:]; "
    "from mendgym.sandbox.inside.worker import main; main(int(control), temporary)"
)
_ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    # Each thread of a pool would otherwise reserve address space, which is what is limited.
    "MALLOC_ARENA_MAX": "1",
    "OMP_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Remains:
    """What is left of a cell."""

    exit_code: int
    """Negative for a signal. A cell that is still running at the end is killed."""
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class Report(Generic[T]):
    result: T | None
    """None if a cell fell silent before the conversation was over."""
    breach: Breach | None
    cells: Sequence[Remains]


class NamespacesForbiddenError(Exception):
    """A worker could not start with namespaces, but may without."""


class Worker:
    def __init__(self, plan: Plan) -> None:
        ours, theirs = socket.socketpair()
        self._control = Channel(ours)
        self._cells: list[int] = []
        self._private = "namespaces" not in plan.without and sys.platform == "linux"
        self._scratch = "" if self._private else tempfile.mkdtemp(prefix="mendgym-scratch-")
        self._errors = _anonymous_file()
        search_path = [*filter(None, sys.path), str(Path(__file__).parents[2])]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-SPc", _BOOTSTRAP, str(theirs.fileno()), self._scratch]
                + [str(Path(entry).absolute()) for entry in search_path],
                stdin=subprocess.DEVNULL,
                stdout=self._errors,
                stderr=self._errors,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env=_ENVIRONMENT | _library_path(),
                start_new_session=True,  # Ctrl-C is for the host, which lets episodes finish.
            )
        ours.settimeout(_PATIENCE_SECONDS)
        greeting = self._ask(plan)
        if "refused" in greeting:
            self.close()
            raise NamespacesForbiddenError(greeting["refused"])
        self.missing: dict[str, str] = greeting["missing"]
        """The layers of isolation that it lacks, each with the reason."""

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, jobs: Sequence[str], limits: Limits, converse: Callable[..., T]) -> Report[T]:
        """Forks a cell for each job, and calls `converse` with a channel to each.

        A job is a module of the plan, with a function `run`. The cells end when `converse` does.
        """
        with ExitStack() as opened:
            pairs = [[opened.enter_context(end) for end in socket.socketpair()] for _ in jobs]
            outputs = [[opened.enter_context(_anonymous_file()) for _ in "12"] for _ in jobs]
            ends = [
                descriptor
                for (_, far), (stdout, stderr) in zip(pairs, outputs, strict=True)
                for descriptor in (far.fileno(), stdout.fileno(), stderr.fileno())
            ]
            self._cells = self._ask([jobs, limits], ends)
            for near, far in pairs:
                far.close()
                near.settimeout(limits.wall_seconds + _PATIENCE_SECONDS)
            try:
                result = converse(*(Channel(near) for near, _ in pairs))
            except ChannelError:
                result = None
            finally:
                breach, exits = self._ask("end")
                self._cells = []
            cells = [
                Remains(code, *(os.pread(file.fileno(), limits.output_bytes, 0) for file in files))
                for code, files in zip(exits, outputs, strict=True)
            ]
        return Report(result, breach and Breach(breach), cells)

    def close(self) -> None:
        """Ends the worker, and clears up after it in case it could not."""
        self._control.connection.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._errors.close()
        if not self._private:
            while self._cells:
                with suppress(ProcessLookupError):
                    os.killpg(self._cells.pop(), signal.SIGKILL)
            if Path(self._scratch).exists():
                wipe(self._scratch)
                Path(self._scratch).rmdir()

    def _ask(self, message: Any, descriptors: Sequence[int] = ()) -> Any:
        try:
            self._control.send(message)
            if descriptors:
                socket.send_fds(self._control.connection, [b"+"], descriptors)
            return self._control.receive()
        except (ChannelError, OSError) as error:
            said = os.pread(self._errors.fileno(), 2**16, 0).decode(errors="replace").splitlines()
            self.close()
            cause = said[-1] if said else error
            raise InfrastructureError(f"a sandbox worker failed: {cause}") from error


def _anonymous_file() -> IO[bytes]:
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("mendgym-output"), "rb", buffering=0)
    return tempfile.TemporaryFile(buffering=0)


def _library_path() -> dict[str, str]:
    """Some builds of Python cannot start without it."""
    return {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
