"""Which tests a task requires, and where its unchanged repository stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from mendgym.core.errors import BrokenTaskError
from mendgym.kinds.migration.judging.trials import Trial, remembered_trial
from mendgym.kinds.migration.materials import patched, repository
from mendgym.kinds.migration.task import MigrationTask

_OLD_RUNS, _REFERENCE_RUNS = 3, 2


@dataclass(frozen=True)
class Exam:
    required: frozenset[str]
    left_out: Mapping[str, str]
    broken: Trial


@lru_cache(maxsize=4096)
def exam_of(task: MigrationTask) -> Exam:
    required, left_out = (set(task.tests), {}) if task.tests else _survey(task)
    left_out |= task.left_out
    broken = remembered_trial(task, task.new, repository(task), is_broken=True)
    return Exam(frozenset(required - left_out.keys()), left_out, broken)


def old_trial(task: MigrationTask, attempt: int = 0) -> Trial:
    return remembered_trial(task, task.old, repository(task), attempt)


def last_words(trial: Trial) -> str:
    return " / ".join(trial.log.strip().splitlines()[-3:])[-400:]


def _survey(task: MigrationTask) -> tuple[set[str], dict[str, str]]:
    """The tests that ever pass on the old side, and those of them that cannot be required."""
    old = [old_trial(task, attempt) for attempt in range(_OLD_RUNS)]
    passed = {name for trial in old for name in trial.passed}
    if not passed:
        raise BrokenTaskError(
            f"no test passes on the old side under the test command `{task.test_command}`: "
            f"{last_words(old[0])}"
        )
    steady = passed.intersection(*(trial.passed for trial in old))
    left_out = dict.fromkeys(sorted(passed - steady), "flaky on the old side")
    if task.reference is not None:
        fixed = patched(repository(task), task.reference, "the reference")
        new = [remembered_trial(task, task.new, fixed, n) for n in range(_REFERENCE_RUNS)]
        for name in sorted(steady):
            outcomes = {trial.outcomes.get(name) for trial in new}
            if outcomes == {"skipped"}:
                left_out[name] = "skips itself on the new side"
            elif len(outcomes) > 1:
                left_out[name] = "flaky on the new side"
    return passed, left_out
