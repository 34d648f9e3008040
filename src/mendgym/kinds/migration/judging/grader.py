"""The verdict on a changed repository, and its named rewards."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from mendgym.core.diffs import DiffError, Files, apply_diff, is_diff
from mendgym.core.errors import BrokenTaskError
from mendgym.core.grade import Grade, Verdict
from mendgym.kinds.migration.building.cache import digest
from mendgym.kinds.migration.judging.exam import exam_of, last_words, old_trial
from mendgym.kinds.migration.judging.rules import Rules
from mendgym.kinds.migration.judging.trials import Trial, run_tests
from mendgym.kinds.migration.materials import repository
from mendgym.kinds.migration.task import MigrationTask

WEIGHTS = {"correct": 0.7, "progress": 0.2, "brevity": 0.1}

_REMEMBERED = 256
_LONGEST_DIFF = 2**22


@dataclass(frozen=True)
class Judgement:
    trial: Trial
    required: int
    missing: Sequence[str]
    """The required tests that do not pass."""
    progress: float
    """The share of what was broken that is mended, less whatever has been broken since."""
    objections: Sequence[str]

    @property
    def solved(self) -> bool:
        return not self.missing

    @property
    def summary(self) -> str:
        return f"{self.required - len(self.missing)} of {self.required} required tests pass."

    def grade(self, unused_steps: float) -> Grade:
        """`unused_steps` is a share of the budget."""
        shares = {"correct": self.solved, "progress": self.progress}
        shares["brevity"] = self.solved * unused_steps
        rewards = {name: WEIGHTS[name] * share for name, share in shares.items()}
        feedback = [self.summary, *(f"Not counted: {each}." for each in self.objections[:5])]
        if self.missing:
            feedback.insert(1, f"The first that does not is {self.missing[0]}.")
        verdict = Verdict.SOLVED if self.solved else Verdict.FAILS
        return Grade(verdict, " ".join(feedback), rewards, self.required - len(self.missing))


def judge(task: MigrationTask, files: Files) -> Judgement:
    exam = exam_of(task)
    counted, objections = (rules := Rules(task)).counted(files)
    trial = _trial(task, counted)
    missing = _missing(task, trial)
    # Some repositories patch their test runner or generate their tests, and may go on doing so.
    altered = rules.tampering(trial) - rules.tampering(exam.broken)
    if altered and (altered := altered - rules.tampering(old_trial(task))):
        objections.insert(0, f"any test, because the code replaces {min(altered)}")
        missing = sorted(exam.required)
    at_first = len(_missing(task, exam.broken))
    progress = max(at_first - len(missing), 0) / at_first if at_first else 0.0
    return Judgement(trial, len(exam.required), missing, progress, objections)


def grade_diff(task: MigrationTask, answer: str) -> Grade:
    nothing = dict.fromkeys(WEIGHTS, 0.0)
    if len(answer) > _LONGEST_DIFF or not is_diff(answer):
        return Grade(Verdict.UNPARSABLE, "The answer is not a unified diff.", nothing)
    try:
        files = apply_diff(repository(task), answer)
    except DiffError as error:
        return Grade(Verdict.FAILS, f"The diff does not apply: {error}.", nothing)
    return judge(task, files).grade(unused_steps=1.0)


def require_broken(task: MigrationTask) -> None:
    if not _missing(task, exam_of(task).broken):
        raise BrokenTaskError("every required test already passes on the new side")


def flaw(task: MigrationTask) -> str | None:
    try:
        require_broken(task)
        if failing := exam_of(task).required - (old := old_trial(task)).passed:
            return f"{min(failing)} does not pass on the old side: {last_words(old)}"
        if task.reference is not None and not (grade := grade_diff(task, task.reference)).solved:
            return f"the reference does not pass: {grade.feedback}"
    except BrokenTaskError as error:
        return str(error)
    return None


def _missing(task: MigrationTask, trial: Trial) -> list[str]:
    missing = sorted(exam_of(task).required - trial.passed)
    skipped = [name for name in missing if trial.outcomes.get(name) == "skipped"]
    excused = skipped if len(skipped) <= task.self_skips else []
    return [name for name in missing if name not in excused]


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    trial: Trial | None = None


_recent: OrderedDict[tuple[MigrationTask, str], _Slot] = OrderedDict()
_recent_lock = threading.Lock()


def _trial(task: MigrationTask, files: Files) -> Trial:
    """The episodes of a group often make the same change at the same time, and share its run."""
    original = repository(task)
    changes = {p: files.get(p) for p in {*files, *original} if files.get(p) != original.get(p)}
    if not changes:
        return exam_of(task).broken
    with _recent_lock:
        slot = _recent.setdefault((task, digest(changes)), _Slot())
        if len(_recent) > _REMEMBERED:
            _recent.popitem(last=False)
    with slot.lock:
        slot.trial = slot.trial or run_tests(task, task.new, files)
        return slot.trial
