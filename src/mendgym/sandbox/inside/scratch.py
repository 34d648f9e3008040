"""Emptying a scratch folder, whatever was done to it."""

import os
from itertools import count


def wipe(folder: str) -> None:
    """Subfolders' entries are moved to the top, so no depth can overflow a stack or a path."""
    os.chmod(folder, 0o700)
    while entries := list(os.scandir(folder)):
        taken = {entry.name for entry in entries}
        names = (name for name in map(str, count()) if name not in taken)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, 0o700)
            for inner in list(os.scandir(entry.path)):
                if inner.is_dir(follow_symlinks=False):
                    os.chmod(inner.path, 0o700)
                os.rename(inner.path, os.path.join(folder, next(names)))
            os.rmdir(entry.path)
