"""Sending each step's metrics to TensorBoard or Weights & Biases, through accelerate's trackers."""

import importlib.util
import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from mendgym.core.errors import InfrastructureError, InputError
from mendgym.core.files import read_text, write_text
from mendgym.runs.metrics import StepMetrics

TrackerName = Literal["tensorboard", "wandb"]


def require_trackers(names: Sequence[TrackerName]) -> None:
    for name in names:
        if importlib.util.find_spec(name) is None:
            raise InputError(f"run.trackers: install {name} first: pip install 'mendgym[{name}]'")


@contextmanager
def tracking(
    names: Sequence[TrackerName], folder: Path, stage: str, settings: Mapping[str, Any]
) -> Iterator[Callable[[StepMetrics], None]]:
    """Each stage is a run of its own. It starts with its first step, so a finished one is quiet."""
    started: dict[TrackerName, Any] = {}
    with ExitStack() as stack:

        def track(metrics: StepMetrics) -> None:
            numbers = dict(_numbers(json.loads(metrics.to_json())))
            for name in dict.fromkeys(names):
                if name not in started:
                    started[name] = _start(name, folder, stage, settings, metrics.step)
                    stack.callback(started[name].finish)
                started[name].log(numbers, step=metrics.step)

        yield track


def _start(
    name: TrackerName, folder: Path, stage: str, settings: Mapping[str, Any], step: int
) -> Any:
    from accelerate import PartialState
    from accelerate.tracking import TensorBoardTracker, WandBTracker

    PartialState()  # The trackers' own logging needs it.
    if name == "tensorboard":
        # Steps after the last checkpoint are redone, and purging hides their first telling.
        tracker = TensorBoardTracker(stage, folder / "tensorboard", purge_step=step)
        tracker.start()
        return tracker

    import wandb

    identity = folder / "wandb" / f"{stage}.id"
    if not identity.exists():
        write_text(identity, secrets.token_hex(8))
    remote = WandBTracker(
        os.environ.get("WANDB_PROJECT", "mendgym"),
        id=read_text(identity),
        name=f"{folder.name}-{stage}",
        group=folder.name,
        dir=str(folder),
        config=dict(settings),
        resume="allow",
    )
    try:
        remote.start()
    except wandb.Error as error:
        raise InfrastructureError(f"Weights & Biases did not start: {error}") from error
    return remote


def _numbers(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", float(value)
