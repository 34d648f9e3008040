"""A kind of task: everything that mendgym needs to know about one sort of repair."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any, Generic, TypeVar

from mendgym.core.blocking import wait_for
from mendgym.core.breaking import Breakage
from mendgym.core.data_sets import Importer
from mendgym.core.dialect import Dialect
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import InputError
from mendgym.core.fixing import FixRequest, FixTarget
from mendgym.core.grade import Grade, Verdict
from mendgym.core.making import MakeRequest, NewTasks
from mendgym.core.reading import Passage
from mendgym.core.replies import ReplyFormat
from mendgym.core.task import Prompt, Task

TaskT = TypeVar("TaskT", bound=Task)


class Kind(ABC, Generic[TaskT]):
    """A new one sets `task_type`, defines `grade`, and is passed to `kinds.registry.register`.

    Every command loads every kind, so the optional methods import what they need when called.
    """

    task_type: type[TaskT]
    """The default of its field `kind` is the kind's name."""
    builtin_sets: Mapping[str, Path] = MappingProxyType({})
    has_generator: bool = False
    """Whether `tasks make --kind` can name it, to break a built-in split."""
    sandboxed: bool = False
    """Whether it grades in other processes, so that several threads can usefully call it."""
    dialect: type[Dialect] | None = None
    """What the server speaks for its tasks, besides text."""

    # Playing and grading

    def reply_format(self, task: TaskT) -> ReplyFormat:
        return ReplyFormat()

    def prompt(self, task: TaskT) -> str:
        return task.statement

    def prompt_topics(self, task: TaskT) -> Sequence[str]:
        """The parts of its origin that its prompt begins with, if it does not show the whole."""
        return ()

    def environment(self, task: TaskT, max_turns: int) -> Environment:
        return SingleTurn(self, task)

    @abstractmethod
    def grade(self, task: TaskT, answer: str) -> Grade:
        """Judges a model's reply, with or without a code fence."""

    def is_futile(self, task: TaskT, reply: str) -> bool:
        """As `Environment.is_futile`, for a first reply."""
        return self.reply_format(task).is_futile(reply)

    def reference_reply(self, task: TaskT) -> str | None:
        """A first reply that solves the task, for training to imitate; None if none is known."""
        return None

    def reference_replies(self, task: TaskT) -> Sequence[str]:
        """A whole episode to imitate, which may take several turns; empty if none is known."""
        return [] if (reply := self.reference_reply(task)) is None else [reply]

    def passages(self, task: TaskT) -> Sequence[Passage]:
        """If nothing is broken: its reference as the search would have a model read it."""
        return ()

    def require_playable(self, task: TaskT) -> None:
        """Raises InputError if the task cannot be graded. Quick enough to precede every run."""

    def flaw(self, task: TaskT) -> str | None:
        """Why the task is unsound; None if its reference passes and its broken version fails."""
        reference = self.reference_reply(task)
        if reference is not None and not (grade := self.grade(task, reference)).solved:
            return f"the reference does not pass: {grade.feedback}"
        return None

    def cheats(self, task: TaskT) -> Mapping[str, str]:
        """Wrong answers that weak tests would accept, each under a phrase for what it does."""
        return {"is empty": "", "repeats the statement": task.statement}

    def caveats(self, task: TaskT) -> Sequence[str]:
        """What `tasks check` warns of in a sound task."""
        return ()

    def with_research(self, task: TaskT, steps: int) -> TaskT:
        """With that many calls for research, if its episodes have any."""
        return task

    def with_prompt(self, task: TaskT, prompt: Prompt) -> TaskT:
        """To be played under that prompt, if the kind has it."""
        return task

    def for_evaluation(self, task: TaskT) -> TaskT:
        """With any help that a user's replies get, and that training must not reward."""
        return task

    def for_plugin(self, task: TaskT) -> Any:
        """The task as a user's reward function sees it."""
        return task

    def as_row(self, task: TaskT) -> Mapping[str, Any]:
        """The columns that a batched reward function gets."""
        return task.model_dump()

    # Making tasks

    def claims_make(self, request: MakeRequest) -> bool:
        """Whether the request names a user's own code, from which this kind makes tasks."""
        return False

    def make_tasks(self, request: MakeRequest) -> NewTasks:
        """Sound ones, from the code that it claims or else from the built-in split."""
        raise NotImplementedError

    def importers(self) -> Mapping[str, Importer]:
        """By the name of the format that each reads."""
        return {}

    def published_tasks(self, path: Path) -> Sequence[TaskT] | None:
        """Those of a data set in its publisher's own layout; None if `path` is not one."""
        return None

    def for_writing(self, task: TaskT) -> TaskT | None:
        """Without its broken version, so that the answer is written from the statement alone."""
        return None

    def with_mistake(self, task: TaskT, randomness: Random) -> TaskT | None:
        """With another broken version, which is wrong in the way that real ones are."""
        return None

    def with_answer(self, task: TaskT, reply: str) -> TaskT | None:
        """With the answer in a model's reply as its broken version."""
        return None

    def wrong_reply(self, task: TaskT, randomness: Random) -> str | None:
        """A reply with such a mistake, after which a second try can be taught."""
        return None

    @property
    def breakage(self) -> Breakage[TaskT] | None:
        """How a breaker makes new tasks of this kind, where one can."""
        return None

    def renamed(self, task: TaskT, randomness: Random) -> TaskT:
        """The same problem under other names, which may be unsound; InputError if there is none."""
        raise InputError(f"{task.kind} tasks cannot be renamed")

    # Fixing

    def claims_fix(self, request: FixRequest) -> bool:
        """Whether the request names code of this kind."""
        return False

    def fix_targets(self, request: FixRequest) -> Sequence[FixTarget]:
        """The places where the fault may be, the likeliest first. There is at least one."""
        raise NotImplementedError

    def fix_request(self, task: TaskT, folder: Path) -> FixRequest:
        """What a user would ask about the task's bug. The files that they have go in `folder`."""
        raise InputError(f"the search cannot be measured on {task.kind} tasks")


@dataclass
class SingleTurn(Environment):
    """One reply, however many turns are allowed."""

    kind: Kind[Any]
    task: Task

    async def start(self) -> Observation:
        return self.kind.reply_format(self.task).ask(self.kind.prompt(self.task))

    async def step(self, reply: str) -> Outcome:
        judge, task = self.kind.grade, self.task
        in_thread = self.kind.sandboxed
        grade = await asyncio.to_thread(judge, task, reply) if in_thread else judge(task, reply)
        return Outcome(grade, grade.rewards)

    def is_futile(self, reply: str) -> bool:
        return self.kind.is_futile(self.task, reply)


class OpaqueKind(Kind[TaskT]):
    """One whose grader can be reached only by playing an episode."""

    def grade(self, task: TaskT, answer: str) -> Grade:
        environment = self.environment(task, max_turns=1)

        async def play() -> Grade:
            await environment.start()
            outcome = await environment.step(answer)
            if not isinstance(outcome, Outcome):  # An agent has a budget of its own.
                return Grade(Verdict.UNPARSABLE, "The answer does not end the episode.")
            return replace(outcome.grade, parts=outcome.rewards)

        return wait_for(play())
