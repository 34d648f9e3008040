"""What `fix` asks of a kind: a target, which supplies the search with its edits and its checks."""

import asyncio
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from mendgym.core.diffs import make_diff
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.reading import Reader
from mendgym.core.source_file import SourceFile
from mendgym.core.task import Prompt, Task


@dataclass(frozen=True, kw_only=True)
class FixRequest:
    """All that a user gives to `fix`, and the limits that the model was trained under."""

    path: Path | None
    """None for standard input."""
    database: Path | str | None = None
    """A file, or a server's URL."""
    dialect: str | None = None
    tests: Path | None = None
    command: str | None = None
    upgrade: Sequence[str] = ()
    since: Sequence[str] = ()
    statement: str | None = None
    function: str | None = None
    wrong: bool = False
    tries: int = 2
    most_tested: int = sys.maxsize
    """A limit on the edits that are tested, under which two searches can be compared."""
    max_turns: int = 1
    research_steps: int = 0
    prompt: Prompt = "standard"

    @cached_property
    def source(self) -> SourceFile:
        path = self.path
        return SourceFile.read(path) if path else SourceFile("stdin", sys.stdin.buffer.read())


@dataclass(frozen=True)
class Fix:
    diff: str
    write: Callable[[], None]
    text: str | None = None
    """The whole file, where there is only one."""


@dataclass(frozen=True)
class Candidate:
    text: str
    """Its identity, in whatever form its target tests and applies."""
    origin: str = "model"
    """What proposed it, in a word or two."""
    prior: float = 0.0
    """A log-weight. The likeliest is tested first, and the weights of repeats add up."""


@dataclass(frozen=True)
class Trial:
    """A candidate that has been tested."""

    candidate: Candidate
    objection: str | None = None
    behaviour: Hashable = None
    """What it was seen to do. Passing candidates agree if theirs are equal."""
    score: float = 0.0
    """A log-weight, which `FixTarget.rank` gives to those that pass."""

    @property
    def passed(self) -> bool:
        return self.objection is None


class ReplyScorer(Protocol):
    """What a local model can say of replies that it did not write."""

    def logprobs(self, prompt: Observation, replies: Sequence[str]) -> list[float]:
        """Of each whole reply, with its opening."""

    @property
    def reader(self) -> Reader | None:
        """The same model, on plain text."""


@dataclass(frozen=True)
class Edits:
    """A round of the search: these are tested, the likeliest first, until enough have passed."""

    candidates: Iterable[Candidate]
    enough: float = math.inf


@dataclass(frozen=True)
class Replies:
    """A round of the search: the model, if there is one, plays the target's episodes."""

    temperature: float = 0.8


Submit = Callable[[Candidate], Trial]
"""Has the search test a candidate. Any thread may call it."""


class FixTarget(ABC):
    """A user's code. Unlike a task it has no reference, so its check proves less than a grader."""

    task: Task
    """It stands for the code in an episode."""
    problem: str | None
    """None if nothing is broken."""
    if_not_broken = "Nothing is broken: the check passes."
    if_fixed: str
    """What a pass proves, and what it does not."""
    reply_tokens = 0
    """The least that a reply must be allowed, however short those of training were."""
    tasks_to_fit: Sequence[Task] = ()
    """Their prompts are checked against the model's context before any episode."""
    minutes = math.inf
    """The search's time limit, unless the user gives one."""
    deadline = math.inf
    """When that time is up, by `time.monotonic`. The search sets it, for tests that take long."""
    doubt = -math.inf
    """The log-weight of the chance that no candidate is right."""
    least_confidence = 0.0
    """No repair is offered unless those that agree with it have this share of the weight."""

    def propose(
        self, trials: Sequence[Trial], scorer: ReplyScorer | None
    ) -> Iterator[Edits | Replies]:
        """Locates the fault, and yields the rounds. `trials` grows as each round is tested."""
        yield Replies()

    @abstractmethod
    def environment(self, submit: Submit) -> Environment:
        """A new episode, which submits what the model proposes."""

    @abstractmethod
    def test(self, candidate: Candidate) -> Trial: ...

    def test_all(self, candidates: Sequence[Candidate]) -> Iterator[Trial]:
        """In their order. The search stops reading when it has enough, or no more time."""
        return map(self.test, candidates)

    def rank(self, passing: Sequence[Trial], scorer: ReplyScorer | None) -> Sequence[Trial]:
        """With their scores, in any order. Any may be left out, or given an objection."""
        return [replace(t, score=-len(self.fix(t.candidate).diff)) for t in passing]

    def confirm(self, candidate: Candidate) -> str | None:
        """The objection of a fuller check than `test`, which only a winner is given."""
        return None

    @abstractmethod
    def fix(self, candidate: Candidate) -> Fix: ...

    def partial_fix(self) -> tuple[Fix, str] | None:
        """If no candidate passes: a part of a repair, and what it mends and leaves."""
        return None

    def close(self) -> None:  # noqa: B027 - most have nothing to end
        """Ends whatever it started for testing."""


class FileTarget(FixTarget):
    """One file, of which the model is shown a `part` to rewrite."""

    minutes = 5.0
    sandboxed = True
    """As `Kind.sandboxed`. If not, it is only ever called from one thread, as a database needs."""

    def __init__(self, request: FixRequest, part: str) -> None:
        self._request, self.part, self.tries = request, part, request.tries
        self.reply_tokens = len(part) // 2 + 32
        self.has_passing_reply = False

    @property
    def source(self) -> SourceFile:
        return self._request.source

    @abstractmethod
    async def prompt(self) -> Observation:
        """As in training."""

    @abstractmethod
    def read(self, reply: str) -> str:
        """The text of the candidate that a reply proposes."""

    @abstractmethod
    def retry(self, failed: Trial, turns_left: int) -> Observation: ...

    def is_futile(self, reply: str) -> bool:
        """As `Environment.is_futile`."""
        return False

    def file_with(self, candidate: Candidate) -> str:
        return candidate.text

    def environment(self, submit: Submit) -> Environment:
        return _FixEnvironment(self, submit)

    def rank(self, passing: Sequence[Trial], scorer: ReplyScorer | None) -> Sequence[Trial]:
        old = self.source.text.split()
        sizes = (edit_size(old, self.file_with(trial.candidate).split()) for trial in passing)
        return [replace(trial, score=-size) for trial, size in zip(passing, sizes, strict=True)]

    def fix(self, candidate: Candidate) -> Fix:
        return file_fix(self.source, self.file_with(candidate))


def file_fix(source: SourceFile, text: str) -> Fix:
    name = Path(source.name).as_posix().lstrip("/")
    diff = make_diff({name: source.as_saved}, {name: source.with_its_endings(text)})
    return Fix(diff, partial(source.write, text), text)


class _FixEnvironment(Environment):
    """Once any episode of its target has succeeded, none tries again."""

    def __init__(self, target: FileTarget, submit: Submit) -> None:
        self._target, self._submit, self._turns_left = target, submit, target.tries

    async def start(self) -> Observation:
        return await self._target.prompt()

    async def step(self, reply: str) -> Observation | Outcome:
        self._turns_left -= 1
        test = partial(self._submit, Candidate(self._target.read(reply)))
        trial = await asyncio.to_thread(test) if self._target.sandboxed else test()
        self._target.has_passing_reply |= trial.passed
        if self._target.has_passing_reply or not self._turns_left:
            return Outcome.of(trial.passed, trial.objection or "")
        return self._target.retry(trial, self._turns_left)

    def is_futile(self, reply: str) -> bool:
        return self._target.is_futile(reply)


def edit_size(old: Sequence[str], new: Sequence[str]) -> int:
    """How many tokens are taken out or put in."""
    same = SequenceMatcher(None, old, new, False).get_matching_blocks()
    return len(old) + len(new) - 2 * sum(block.size for block in same)


def resemblance(old: Sequence[str], new: Sequence[str]) -> float:
    """From 0 to 1: how much two sets of tokens have in common, in any order."""
    return SequenceMatcher(None, sorted(old), sorted(new), False).ratio()
