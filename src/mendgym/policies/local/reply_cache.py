"""An untrained model's replies on disk, so that later runs need not sample them again.

Grades are never stored. Every reply is graded afresh, so none outlives a change to a task or a
grader, and no failure of the grader is remembered.
"""

import hashlib
import json
import logging
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import torch
import transformers

from mendgym.core import ranks
from mendgym.core.errors import InputError
from mendgym.core.files import cache_folder, read_json, write_text
from mendgym.core.policy import Policy, Request, Sampling, Turn
from mendgym.policies.local.policy import LocalPolicy

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    """Each item starts with the index of its request."""

    replies: list[tuple[int, Turn]] = field(default_factory=list)
    verdicts: list[tuple[int, str, bool]] = field(default_factory=list)
    """Whether each text that decoding asked about was futile. The replies depend on that."""

    def holds_for(self, requests: Sequence[Request]) -> bool:
        return all(requests[n].is_futile(text) == was for n, text, was in self.verdicts)

    def recording(self, requests: Sequence[Request]) -> list[Request]:
        def is_futile(index: int, text: str) -> bool:
            self.verdicts.append((index, text, verdict := requests[index].is_futile(text)))
            return verdict

        return [replace(each, is_futile=partial(is_futile, n)) for n, each in enumerate(requests)]


def with_reply_cache(policy: LocalPolicy) -> Policy:
    """Ranks may have to sample in step, and a diffusion model's speed is part of its result."""
    if ranks.world.size > 1 or policy.layout or (model := policy.untrained_identity()) is None:
        return policy
    return _CachedPolicy(policy, repr((model, _runtime())))


@dataclass(frozen=True)
class _CachedPolicy:
    policy: LocalPolicy
    identity: str

    async def replies(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> AsyncIterator[tuple[int, Turn]]:
        """A batch is stored whole, because a reply's rounding may depend on its neighbours."""
        # As tokens too, which stand for the chat template.
        prompts = [self.policy.imitate(each.conversation, "").context_ids for each in requests]
        key = repr((self.identity, requests, prompts, sampling))
        path = cache_folder() / "replies" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if (entry := _read(path)) and entry.holds_for(requests):
            logger.info("The untrained model's %d replies come from the cache", len(entry.replies))
            for reply in entry.replies:
                yield reply
            return
        entry = _Entry()
        async for reply in self.policy.replies(entry.recording(requests), sampling):
            entry.replies.append(reply)
            yield reply
        _write(path, entry)


def _runtime() -> tuple[object, ...]:
    """The code and the hardware, which decide how a pass rounds."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    card = torch.cuda.get_device_name() if torch.cuda.is_initialized() else None
    processor = sorted(torch.cpu.get_capabilities().items()), torch.get_num_threads()
    return sources, torch.__version__, transformers.__version__, processor, card


def _read(path: Path) -> _Entry | None:
    try:
        return read_json(path, _Entry) if path.exists() else None
    except (InputError, OSError) as error:
        logger.warning("The cached replies cannot be read, so they are sampled again: %s", error)
        return None


def _write(path: Path, entry: _Entry) -> None:
    try:
        write_text(path, json.dumps(asdict(entry)))
    except OSError as error:
        logger.warning("The untrained model's replies cannot be cached: %s", error)
