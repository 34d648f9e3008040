"""Where a step's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Phase = Literal["prefill", "decode", "grading", "forward", "backward", "optimiser"]

_SECONDS: ContextVar[dict[str, float] | None] = ContextVar("phase_seconds", default=None)


@contextmanager
def timing_phases() -> Iterator[dict[str, float]]:
    """Yields the seconds by phase, which fill in as the phases inside it end."""
    seconds: dict[str, float] = defaultdict(float)
    token = _SECONDS.set(seconds)
    try:
        yield seconds
    finally:
        _SECONDS.reset(token)


@contextmanager
def phase(name: Phase) -> Iterator[None]:
    """Phases do not nest."""
    started = time.perf_counter()
    yield
    if (seconds := _SECONDS.get()) is not None:
        seconds[name] += time.perf_counter() - started
