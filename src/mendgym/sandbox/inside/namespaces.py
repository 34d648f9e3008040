"""Namespaces: no network, no other processes, and a root with only the chosen paths in it."""

import os
import re
import stat
from collections.abc import Sequence

from mendgym.sandbox.inside.linux import call, die_with_parent
from mendgym.sandbox.inside.syscalls import number_of
from mendgym.sandbox.limits import SCRATCH_BYTES

SCRATCH = "/scratch"

_MOUNT, _UTS, _IPC, _USER, _PID, _NET = 1 << 17, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1 << 5, 1 << 12, 1 << 14, 1 << 18
_DETACH = 2
_STAGE = "/tmp"
"""Where the new root is built. Covering a folder that exists leaves nothing to clean up."""


def enter() -> None:
    """Returns in a child, the first process of the new namespaces. The caller only waits for it."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", _USER | _MOUNT | _NET | _PID | _IPC | _UTS)
    maps = {"setgroups": "deny", "uid_map": f"1000 {user} 1", "gid_map": f"1000 {group} 1"}
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(content)
    if child := os.fork():
        os.closerange(0, 256)
        os.waitpid(child, 0)
        os._exit(0)
    die_with_parent()


def replace_root(readable: Sequence[str], writable: Sequence[str], hidden: Sequence[str]) -> None:
    _mount(None, "/", _RECURSIVE | _PRIVATE)
    # Opened first, since the stage may cover them.
    sources = {path: os.open(path, os.O_PATH) for path in (*readable, *writable)}
    covered = _mounts()
    _mount_memory(_STAGE, "size=1m")
    for path in sorted(sources):
        _bind(sources[path], _STAGE + path)
        os.close(sources[path])
    for path in hidden:
        if os.path.isdir(_STAGE + path):
            _mount_memory(_STAGE + path, "size=4k")
    os.makedirs(_STAGE + SCRATCH, exist_ok=True)
    for alias in ("/tmp", "/dev/shm"):
        if not os.path.lexists(_STAGE + alias):
            os.symlink(SCRATCH, _STAGE + alias)
    for number, mount_point in _mounts().items():
        if number not in covered and mount_point.removeprefix(_STAGE) not in writable:
            _make_read_only(mount_point)
    _mount_memory(_STAGE + SCRATCH, f"size={SCRATCH_BYTES},nr_inodes=16384")

    os.chdir(_STAGE)
    call("syscall", number_of("pivot_root"), b".", b".")
    call("umount2", b".", _DETACH)
    os.chdir("/")


class ProcessNamespaces:
    """Gives each child a namespace of its own, where everything dies when that child does."""

    def __init__(self) -> None:
        self._own = os.open("/proc/self/ns/pid", os.O_RDONLY)

    def fork(self) -> int:
        call("unshare", _PID)
        if child := os.fork():
            call("setns", self._own, _PID)
        return child


def _bind(source: int, target: str) -> None:
    if not os.path.exists(target):
        is_folder = stat.S_ISDIR(os.fstat(source).st_mode)
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            os.close(os.open(target, os.O_CREAT))
    _mount(f"/proc/self/fd/{source}", target, _BIND | _RECURSIVE)


def _mounts() -> dict[str, str]:
    """Every mount point, by its number."""
    with open("/proc/self/mountinfo", errors="surrogateescape") as lines:
        rows = [line.split(" ") for line in lines]
    return {row[0]: re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), row[4]) for row in rows}


def _make_read_only(mount_point: str) -> None:
    # The kernel refuses a remount that would clear a flag inherited from outside.
    locked = os.statvfs(mount_point).f_flag & (_NO_DEVICES | _NO_EXEC)
    _mount(None, mount_point, _REMOUNT | _BIND | _READ_ONLY | _NO_SUID | locked)


def _mount_memory(target: str, options: str) -> None:
    call("mount", b"tmpfs", os.fsencode(target), b"tmpfs", _NO_SUID | _NO_DEVICES, options.encode())


def _mount(source: str | None, target: str, flags: int) -> None:
    call("mount", source and os.fsencode(source), os.fsencode(target), None, flags, None)
