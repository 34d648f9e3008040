"""Two sides of a benchmark, each in a process of its own, running strictly in turn."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from threading import Barrier, Event, Semaphore
from typing import TypeVar

import torch

T = TypeVar("T")


@dataclass(frozen=True)
class Baton:
    """Only the side that holds it runs, until either has finished."""

    own: Semaphore
    other: Semaphore
    one_left: Event

    def hand_over(self) -> None:
        if not self.one_left.is_set():
            self.other.release()
            self.own.acquire()


def take_turns(sides: Mapping[str, Callable[[Baton], T]], threads: int) -> dict[str, T]:
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(len(sides), spawn) as pool:
        turns = [manager.Semaphore(0) for _ in sides]
        ready, one_left = manager.Barrier(len(sides)), manager.Event()
        runs = {
            name: pool.submit(_run, side, Baton(turns[n], turns[n - 1], one_left), ready, threads)
            for n, (name, side) in enumerate(sides.items())
        }
        turns[0].release()
        return {name: run.result() for name, run in runs.items()}


def peak_gb(device: str) -> float:
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def clock() -> float:
    """Seconds, read once a GPU has done the work that is queued."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def _run(side: Callable[[Baton], T], baton: Baton, ready: Barrier, threads: int) -> T:
    torch.set_num_threads(threads)
    ready.wait()  # Until then, the other side may be busy with its imports.
    baton.own.acquire()
    try:
        with redirect_stdout(sys.stderr):
            return side(baton)
    finally:
        baton.one_left.set()
        baton.other.release()
