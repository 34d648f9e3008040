"""The layers of isolation: raised once by the worker, then closed by each cell around itself."""

import errno
import os
import resource
import sys
from collections.abc import Callable
from importlib import import_module
from math import ceil
from typing import NamedTuple

from mendgym.sandbox.inside import linux, namespaces
from mendgym.sandbox.inside.bpf import Filter
from mendgym.sandbox.inside.census import Census
from mendgym.sandbox.inside.landlock import Ruleset
from mendgym.sandbox.inside.seccomp import cell_filter
from mendgym.sandbox.limits import Limits

LAYERS = ("namespaces", "landlock", "seccomp")

_OPEN_FILES = 256


class Plan(NamedTuple):
    """What a worker is told when it starts. None of it comes from a task."""

    modules: list[str]
    """Imported before the walls rise, so that every cell starts with them loaded."""
    readable: list[str]
    writable: list[str]
    hidden: list[str]
    without: dict[str, str]
    """The layers to leave out, each with the reason."""


class NamespacesRefusedError(Exception):
    """The worker may be half inside them, so another must start without."""


class Walls:
    def __init__(self, plan: Plan, temporary: str) -> None:
        """`temporary` is where to make the scratch folder, if it cannot be one in memory."""
        self.missing = dict(plan.without)
        if sys.platform != "linux":
            self.missing = dict.fromkeys(LAYERS, "it needs Linux")
        self.fork: Callable[[], int] = os.fork
        self.private = "namespaces" not in self.missing
        if self.private:
            _in_namespaces(namespaces.enter)
        for module in plan.modules:
            import_module(module)
        self.census = Census() if sys.platform == "linux" else None
        if self.private:
            self.fork = namespaces.ProcessNamespaces().fork
            _in_namespaces(
                lambda: namespaces.replace_root(plan.readable, plan.writable, plan.hidden)
            )
        self.scratch = namespaces.SCRATCH if self.private else temporary
        if sys.platform == "linux":
            linux.forbid_new_privileges()
        self._ruleset = None if "landlock" in self.missing else self._build_ruleset(plan)
        self._filter = None if "seccomp" in self.missing else self._build_filter()
        if self._filter:
            linux.adopt_orphans()

    def close_in(self, limits: Limits) -> int | None:
        """Confines this process for good. Returns the listener for its new processes, if any."""
        os.setsid()
        os.chdir(self.scratch)
        for kind, value in (
            (resource.RLIMIT_CPU, ceil(limits.cpu_seconds)),
            (resource.RLIMIT_FSIZE, max(limits.file_bytes, limits.output_bytes + 1)),
            (resource.RLIMIT_NOFILE, _OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
        ):
            _lower(kind, value)
        if sys.platform == "linux":
            _lower(resource.RLIMIT_AS, limits.memory_bytes)
            linux.drop_capabilities()
            linux.die_with_parent()
        if self._ruleset:
            self._ruleset.impose()
        return self._filter.impose() if self._filter else None

    def _build_ruleset(self, plan: Plan) -> Ruleset | None:
        # In a private root, the hidden folders are covered already.
        hidden = [] if self.private else plan.hidden
        try:
            return Ruleset(plan.readable, [*plan.writable, self.scratch], hidden)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM):
                raise
            self.missing["landlock"] = f"the kernel does not offer it ({os.strerror(error.errno)})"
            return None

    def _build_filter(self) -> Filter | None:
        confined = bool(self._ruleset and self._ruleset.confines_signals)
        try:
            for can_ask in (_lets_calls_continue(), False):
                built = cell_filter(
                    namespaces=self.private, signals_confined=confined, can_ask=can_ask
                )
                if _can_impose(built):
                    return built
            self.missing["seccomp"] = "the kernel refuses a filter"
        except OSError as error:
            self.missing["seccomp"] = str(error.strerror)
        return None


def _in_namespaces(step: Callable[[], None]) -> None:
    try:
        step()
    except OSError as error:
        raise NamespacesRefusedError(error.strerror) from error


def _lower(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _lets_calls_continue() -> bool:
    major, minor, *_ = os.uname().release.replace("-", ".").split(".")
    return (int(major), int(minor)) >= (5, 5)


def _can_impose(candidate: Filter) -> bool:
    """Tried in a child, as a filter cannot be taken off again."""
    if not (child := os.fork()):
        try:
            candidate.impose()
        except OSError:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0
