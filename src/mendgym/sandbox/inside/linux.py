"""The system calls that Python does not wrap."""

import ctypes
import os
import signal
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
_CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(0x20080522, 0)
_NO_CAPABILITIES = (ctypes.c_uint32 * 6)()


def call(function: str, *arguments: Any) -> int:
    """Calls a function of libc, and raises OSError if it fails."""
    # As longs, because prctl() and syscall() are variadic and read whole registers.
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def die_with_parent() -> None:
    _set(_PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    _set(_PR_SET_CHILD_SUBREAPER, 1)


def forbid_new_privileges() -> None:
    """For this process and its descendants, which also leave no core dumps."""
    _set(_PR_SET_NO_NEW_PRIVS, 1)
    _set(_PR_SET_DUMPABLE, 0)


def drop_capabilities() -> None:
    call("capset", _CAPABILITY_HEADER, _NO_CAPABILITIES)


def _set(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)
