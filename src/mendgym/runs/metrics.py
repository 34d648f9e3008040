"""A line of `metrics.jsonl`. docs/run-folder.md explains each field."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from mendgym.core.trajectory import Ending


@dataclass(frozen=True)
class StepMetrics:
    step: int
    episodes: int
    seconds: float
    step_seconds: float
    reward: float | None
    solve_rate: float | None
    endings: Mapping[Ending, int]
    groups: int
    informative_groups: int
    guided_groups: int
    guided_share: float
    loss: float
    grad_norm: float
    finite: bool
    applied: bool
    sampler_gap: float
    sampled_tokens: int
    trained_tokens: int
    tokens_per_second: float

    def to_json(self) -> str:
        """JSON has no NaN, so a value that is not finite is written as null."""
        return json.dumps(
            {
                name: None if isinstance(value, float) and not math.isfinite(value) else value
                for name, value in asdict(self).items()
            }
        )
