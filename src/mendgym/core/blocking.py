"""Calling async code from ordinary functions."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end, even inside a notebook, which already has an event loop."""
    if asyncio._get_running_loop() is not None:
        with ThreadPoolExecutor(max_workers=1) as thread:
            return thread.submit(copy_context().run, asyncio.run, coroutine).result()
    # Not asyncio.run(): it would hold back Ctrl-C until a long batch of sampling was over.
    with asyncio.Runner() as runner:
        return runner.get_loop().run_until_complete(coroutine)
