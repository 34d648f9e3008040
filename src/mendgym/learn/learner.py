"""The learner: one policy, its optimiser, and the update that a step's groups ask for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, get_total_norm

from mendgym.core.policy import Finish, Turn
from mendgym.learn.collectors import Group
from mendgym.learn.losses import imitation_loss, policy_loss
from mendgym.learn.settings import LearnSettings
from mendgym.learn.state import load_state, save_state
from mendgym.learn.trainable import TrainablePolicy

_RECENCY = 5
"""Step t counts as t to this power: the last third of a run makes nine tenths of the average."""


@dataclass(frozen=True)
class Update:
    """What one step did to the weights."""

    applied: bool = False
    loss: float = 0.0
    grad_norm: float = 0.0
    trained_tokens: int = 0
    guided_share: float = 0.0
    """The imitation gradient's norm, over the sum of its norm and the policy gradient's."""
    sampler_gap: float = 0.0
    """The mean distance between the sampler's and the trainer's log-probability of a token."""

    @property
    def finite(self) -> bool:
        return math.isfinite(self.loss) and math.isfinite(self.grad_norm)


@dataclass
class _Tally:
    loss: float = 0.0
    tokens: int = 0
    gap: float = 0.0


class Learner:
    def __init__(
        self, policy: TrainablePolicy, settings: LearnSettings, temperature: float
    ) -> None:
        self._policy = policy
        self._settings = settings
        self._temperature = temperature
        self._weights = policy.trainable_weights()
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0.0, fused=True)
        self._average = {name: weight.detach().clone() for name, weight in self._weights.items()}

    def update(self, groups: Sequence[Group], step: int) -> Update:
        """One optimiser step, unless the groups teach nothing or the gradient is not finite."""
        update = self._descend(groups, step)
        self._update_average(step)
        return update

    def _descend(self, groups: Sequence[Group], step: int) -> Update:
        self._optimiser.zero_grad()
        imitated = self._imitate([turn for group in groups for turn in group.demonstration])
        imitation = [gradient.clone() for gradient in self._gradients()]
        played = self._unmasked_turns(groups)
        reinforced = self._reinforce([(turn, advantage) for turn, advantage in played if advantage])
        if not (trained := imitated.tokens + reinforced.tokens):
            return Update()

        guided_share = _share(imitation, self._gradients())
        # Tied groups skip the training pass but still count, or a lone informative group would
        # move the weights as far as a whole batch of them.
        tokens = imitated.tokens + sum(len(turn.sampled_ids) for turn, _ in played)
        for gradient in self._gradients():
            gradient /= tokens
        loss = (imitated.loss + reinforced.loss) / tokens
        norm = float(clip_grad_norm_(self._weights.values(), self._settings.max_grad_norm))
        finite = math.isfinite(loss) and math.isfinite(norm)
        if finite:
            warmth = min(1.0, step / (self._settings.warmup_steps + 1))
            self._optimiser.param_groups[0]["lr"] = self._settings.learning_rate * warmth
            self._optimiser.step()
            self._policy.weights_changed(step)
        gap = reinforced.gap / max(reinforced.tokens, 1)
        return Update(finite, loss, norm, trained, guided_share, gap)

    @torch.no_grad()
    def finish(self, step: int) -> None:
        """Gives the policy the weights to be kept. Checkpoints must be written before this."""
        if self._settings.average_weights:
            for name, weight in self._weights.items():
                weight.copy_(self._average[name])
            self._policy.weights_changed(step)

    def save(self, folder: Path) -> None:
        save_state(folder, self._weights, self._average, self._optimiser)

    def restore(self, folder: Path, step: int) -> None:
        load_state(folder, self._weights, self._average, self._optimiser)
        self._policy.weights_changed(step)

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        """Polynomial-decay averaging, which needs no notice of when training will end."""
        share = (_RECENCY + 1) / (_RECENCY + step)
        for name, weight in self._weights.items():
            self._average[name].lerp_(weight, share)

    def _unmasked_turns(self, groups: Sequence[Group]) -> list[tuple[Turn, float]]:
        """Each with its episode's advantage."""
        masked = (
            {Finish.NO_ROOM, Finish.LENGTH} if self._settings.mask_truncated else {Finish.NO_ROOM}
        )
        return [
            (turn, advantage if advantage > 0 else advantage * self._settings.penalty_weight)
            for group in groups
            for trajectory, advantage in zip(group.trajectories, group.advantages, strict=True)
            for turn in trajectory.turns
            if not trajectory.void and turn.finish not in masked
        ]

    def _imitate(self, turns: Sequence[Turn]) -> _Tally:
        tally = _Tally()
        for scores in self._policy.score(turns, 1.0, self._settings.micro_batch_tokens):
            loss = imitation_loss(scores.logprobs, self._settings.guided_weight)
            loss.total.backward()
            tally.loss += loss.total.item()
            tally.tokens += loss.tokens
        return tally

    def _reinforce(self, advantaged: Sequence[tuple[Turn, float]]) -> _Tally:
        tally = _Tally()
        turns = [turn for turn, _ in advantaged]
        budget = self._settings.micro_batch_tokens
        for scores in self._policy.score(turns, self._temperature, budget):
            batch = [advantaged[index] for index in scores.indices]
            # Each batch is used once, so the scores before the update are these same scores.
            old = scores.logprobs.detach()
            advantages = old.new_tensor([value for turn, value in batch for _ in turn.sampled_ids])
            sampled = old.new_tensor([logprob for turn, _ in batch for logprob in turn.logprobs])
            loss = policy_loss(scores.logprobs, old, advantages)
            loss.total.backward()
            tally.loss += loss.total.item()
            tally.tokens += loss.tokens
            tally.gap += (old - sampled).abs().sum().item()
        return tally

    def _gradients(self) -> list[Tensor]:
        return [weight.grad for weight in self._weights.values() if weight.grad is not None]


def _share(part: Sequence[Tensor], whole: Sequence[Tensor]) -> float:
    if not part:
        return 0.0
    part_norm = float(get_total_norm(part))
    rest_norm = float(get_total_norm([a - b for a, b in zip(whole, part, strict=True)]))
    return part_norm / (part_norm + rest_norm) if part_norm else 0.0
