"""Starting and resuming training runs."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mendgym.core.errors import InfrastructureError, InputError
from mendgym.runs.folder import RunFolder
from mendgym.runs.stage_log import StageLog
from mendgym.workflows.experiment import Experiment, StepListener
from mendgym.workflows.recipes import config_for_new_run, config_of_run
from mendgym.workflows.results import Json

logger = logging.getLogger(__name__)


def train(
    recipe: str | Path = "quickstart",
    overrides: Sequence[str] = (),
    *,
    on_step: StepListener | None = None,
) -> Json:
    """Evaluates, trains and evaluates again. Returns the content of the run's `summary.json`.

    `recipe` is a shipped recipe's name or a YAML file; `overrides` are `key=value` strings.
    """
    config = config_for_new_run(recipe, overrides)
    with RunFolder(config.folder).created(config.to_yaml()) as run, _resumable(run):
        try:
            experiment = Experiment(config, run)
        except InputError:
            run.abandon()  # So that the corrected command can use the same folder.
            raise
        return experiment.carry_out(on_step)


def resume(
    run_dir: str | Path, overrides: Sequence[str] = (), *, on_step: StepListener | None = None
) -> Json:
    """Continues a run from its last checkpoint, or from the start if it has none."""
    run = RunFolder(Path(run_dir))
    config = config_of_run(run, overrides)
    with run.locked(), _resumable(run):
        stored = config_of_run(run)
        if config.supervised != stored.supervised and StageLog(run.path).position().step:
            raise InputError("the supervised stage cannot change once reinforcement learning began")
        experiment = Experiment(config, run)
        same_weights = (config.model, config.learn.average_weights) == (
            stored.model,
            stored.learn.average_weights,
        )
        run.reopen(config.to_yaml(), ["after"] if same_weights else ["base", "before", "after"])
        return experiment.carry_out(on_step)


@contextmanager
def _resumable(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError, InfrastructureError):
        command = f"mendgym train --resume {shlex.quote(str(run.path))}"
        logger.warning("The run stopped. Continue it with: %s", command)
        raise
