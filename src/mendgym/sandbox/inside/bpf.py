"""Assembling and installing a seccomp filter."""

import ctypes
import errno
import fcntl
import struct
from collections.abc import Mapping, Sequence

from mendgym.sandbox.inside.linux import call
from mendgym.sandbox.inside.syscalls import FIRST_RECENT, audit_architecture, number_of

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_SET_FILTER, _WITH_LISTENER = 1, 8
_RECEIVE, _ANSWER, _CONTINUE = 0xC0502100, 0xC0182101, 1


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)


def fail(number: int) -> bytes:
    """The call returns this errno without being made. With zero, it seems to have worked."""
    return _instruction(_RETURN, 0x50000 | number)


ALLOW = _instruction(_RETURN, 0x7FFF0000)
ASK = _instruction(_RETURN, 0x7FC00000)
"""The call waits until the holder of the filter's listener lets it through."""


def if_argument(
    index: int, among: Sequence[int], then: bytes, otherwise: bytes, mask: int = 0xFFFFFFFF
) -> bytes:
    """Branches on the low 32 bits of an argument."""
    load = _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * index) + _instruction(_AND, mask)
    return load + b"".join(_case(value, then) for value in among) + otherwise


class Filter:
    """Calls without a rule are allowed, unless they are recent or of another architecture."""

    def __init__(self, rules: Mapping[str, bytes]) -> None:
        numbered = ((number_of(name), rule) for name, rule in rules.items())
        self._code = b"".join(
            [
                _instruction(_LOAD, _ARCHITECTURE_OFFSET),
                _instruction(_IF_EQUAL, audit_architecture(), if_true=1),
                fail(errno.ENOSYS),
                _instruction(_LOAD, _NUMBER_OFFSET),
                *(_case(number, rule) for number, rule in numbered if number is not None),
                _instruction(_IF_AT_LEAST, FIRST_RECENT, if_false=1),
                fail(errno.ENOSYS),
                ALLOW,
            ]
        )
        address = ctypes.cast(ctypes.c_char_p(self._code), ctypes.c_void_p).value
        self._program = struct.pack("HP", len(self._code) // 8, address)
        self._flags = _WITH_LISTENER if any(ASK in rule for rule in rules.values()) else 0
        self._number = number_of("seccomp")

    def impose(self) -> int | None:
        """Returns the listener, if any rule asks one."""
        listener = call("syscall", self._number, _SET_FILTER, self._flags, self._program)
        return listener if self._flags else None


def let_through(listener: int) -> None:
    """Allows the call that is waiting on this listener."""
    request = bytearray(80)
    try:
        fcntl.ioctl(listener, _RECEIVE, request)
        fcntl.ioctl(listener, _ANSWER, bytes(request[:8]) + struct.pack("qiI", 0, 0, _CONTINUE))
    except FileNotFoundError:
        return  # The caller died or was interrupted while it waited.


def _case(value: int, body: bytes) -> bytes:
    return _instruction(_IF_EQUAL, value, if_false=len(body) // 8) + body
