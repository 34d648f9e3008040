"""Choosing a sandbox's layers, and looking for what it leaves behind."""

from functools import cache

import psutil
import pytest

from mendgym.sandbox.isolation import probe_layers

COMBINATIONS = ["namespaces+landlock+seccomp", "namespaces+seccomp", "landlock+seccomp"]

_probed = cache(probe_layers)


def usable(combination):
    """The layers to leave out. Skips the test if this machine lacks one of the others."""
    wanted = combination.split("+")
    for layer in wanted:
        if reason := _probed()[layer]:
            pytest.skip(f"no {layer} here: {reason}")
    return {layer: "left out by a test" for layer in _probed() if layer not in wanted}


def alive(ancestor=None):
    """The ids of a process's descendants, zombies included."""
    return {child.pid for child in psutil.Process(ancestor).children(recursive=True)}
