"""Python as a kind of task."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random

from mendgym.core.breaking import Breakage
from mendgym.core.data_sets import Importer
from mendgym.core.diffs import DiffError
from mendgym.core.environment import Environment
from mendgym.core.errors import BrokenTaskError, InputError
from mendgym.core.fixing import FixRequest, FixTarget
from mendgym.core.grade import Grade, Verdict
from mendgym.core.kind import Kind
from mendgym.core.making import MakeRequest, NewTasks
from mendgym.core.reading import Passage
from mendgym.core.replies import ReplyFormat
from mendgym.core.task import Prompt
from mendgym.kinds.python import grader
from mendgym.kinds.python.builtin import SETS, working_programs
from mendgym.kinds.python.calibration import hidden_suite, visible_suite
from mendgym.kinds.python.cheats import cheats
from mendgym.kinds.python.code_arena import CodeArena
from mendgym.kinds.python.edit_replies import EditBlock
from mendgym.kinds.python.environment import PythonEnvironment
from mendgym.kinds.python.prompt import describe_task
from mendgym.kinds.python.replies import program_format
from mendgym.kinds.python.task import PythonTask


class PythonKind(Kind[PythonTask]):
    task_type: type[PythonTask] = PythonTask
    builtin_sets = SETS
    has_generator = True
    sandboxed = True
    dialect = CodeArena

    def reply_format(self, task: PythonTask) -> ReplyFormat:
        return EditBlock(program=task.broken or "") if task.asks_for_edit else program_format(task)

    def with_prompt(self, task: PythonTask, prompt: Prompt) -> PythonTask:
        is_repair = task.broken is not None and not task.prefix
        asks_for_edit = is_repair and prompt == "compact"
        return task.model_copy(update={"asks_for_edit": asks_for_edit or None})

    def prompt(self, task: PythonTask) -> str:
        return describe_task(task)

    def prompt_topics(self, task: PythonTask) -> Sequence[str]:
        return [task.statement] if task.asks_for_edit else ()

    def environment(self, task: PythonTask, max_turns: int) -> Environment:
        return PythonEnvironment(self, task, max_turns)

    def grade(self, task: PythonTask, answer: str) -> Grade:
        try:
            return grader.grade_program(task, self.reply_format(task).read(answer))
        except DiffError as error:
            return Grade(Verdict.UNPARSABLE, error.feedback)

    @cached_property
    def breakage(self) -> Breakage[PythonTask]:
        from mendgym.kinds.python.breakage import PythonBreakage

        return PythonBreakage()

    def reference_reply(self, task: PythonTask) -> str | None:
        form, code = self.reply_format(task), task.reference
        return form.write(code) if code.strip() and form.can_write(code) else None

    def passages(self, task: PythonTask) -> Sequence[Passage]:
        from mendgym.kinds.python.search.model_edits import passage_of
        from mendgym.kinds.python.search.modules import Module

        if task.broken is not None:
            return ()
        units = Module("", task.reference.replace("\r\n", "\n")).units
        return [passage_of(unit, task.statement) for unit in units if unit.function]

    def require_playable(self, task: PythonTask) -> None:
        try:
            hidden_suite(task)
            visible_suite(task)
        except BrokenTaskError as cause:
            raise BrokenTaskError(f"{task.label}: {cause}") from cause

    def flaw(self, task: PythonTask) -> str | None:
        return grader.flaw(task)

    def cheats(self, task: PythonTask) -> Mapping[str, str]:
        return {name: self.reply_format(task).write(code) for name, code in cheats(task).items()}

    def make_tasks(self, request: MakeRequest) -> NewTasks:
        from mendgym.kinds.python.generator import make_tasks

        return NewTasks(make_tasks(working_programs(request.split), request.bugs))

    def with_mistake(self, task: PythonTask, randomness: Random) -> PythonTask | None:
        from mendgym.kinds.python.mistakes import with_mistake

        # A kind that is built on this one has its own sort of bug.
        return with_mistake(task, randomness) if self.task_type is PythonTask else None

    def importers(self) -> Mapping[str, Importer]:
        from mendgym.kinds.python.importers import IMPORTERS

        return IMPORTERS

    def claims_fix(self, request: FixRequest) -> bool:
        return bool(request.tests or (request.command and not request.upgrade))

    def fix_targets(self, request: FixRequest) -> Sequence[FixTarget]:
        from mendgym.kinds.python.fixing import ProgramTarget

        return [ProgramTarget(request)]

    def fix_request(self, task: PythonTask, folder: Path) -> FixRequest:
        """With the visible tests. A task that has none is given the tests that grade it."""
        if task.broken is None or not (tests := task.visible_tests or task.tests):
            raise InputError(f"{task.label}: the search needs a broken program and its `tests`")
        for name, text in {"program.py": task.broken, "tests.py": tests}.items():
            (folder / name).write_text(text, encoding="utf-8")
        path, tests_path = folder / "program.py", folder / "tests.py"
        return FixRequest(path=path, tests=tests_path, statement=task.statement)
