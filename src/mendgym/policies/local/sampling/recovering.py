"""Sampling that goes on after the device has run out of memory."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from mendgym.core.policy import Sampling
from mendgym.policies.local.recovery import shrinking_on_failure
from mendgym.policies.local.sampling.sampler import PendingReply, Sampler


class RecoveringSampler:
    """Gives a sampler all replies at once, and half as many whenever it runs out of memory."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._most = sys.maxsize

    def release(self) -> None:
        self._sampler.release()

    def sample(self, replies: Sequence[PendingReply], sampling: Sampling) -> Iterator[PendingReply]:
        """A reply that was cut short starts again, with the same random numbers."""
        waiting = {reply: reply.rng.getstate() for reply in replies}
        while batch := list(islice(waiting, self._most)):
            with shrinking_on_failure(partial(self._halve, len(batch))):
                for reply in self._sampler.sample(batch, sampling):
                    del waiting[reply]
                    yield reply
                continue
            self.release()
            for reply, rng_state in waiting.items():
                reply.tokens, reply.logprobs, reply.step_map, reply.overrun = [], [], [], []
                reply.runners_up, reply.finish = [], None
                reply.rng.setstate(rng_state)

    def _halve(self, failed: int) -> bool:
        self._most = max(failed // 2, 1)
        return failed > 1
