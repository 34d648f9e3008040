"""Ways to tell whether a user's Python works. Each runs a fresh copy, in the sandbox."""

import ast
import logging
import os
import re
import shlex
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from mendgym.core.diffs import Files
from mendgym.core.errors import InputError
from mendgym.core.fixing import FixRequest
from mendgym.core.source_file import SourceFile
from mendgym.kinds.python.discovery import is_test
from mendgym.kinds.python.inside.judge import RECORDER
from mendgym.kinds.python.prompt import complaint
from mendgym.kinds.python.suite import compile_suite
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.repository.building.bytecode import compile_modules
from mendgym.kinds.repository.building.folders import read_folder, scratch_copy
from mendgym.kinds.repository.building.metadata import with_version_file
from mendgym.kinds.repository.building.venvs import site_packages
from mendgym.kinds.repository.checkout import current_side, installed_record, repository, venv_of
from mendgym.kinds.repository.failures import describe_error, describe_failure
from mendgym.kinds.repository.rules import is_source
from mendgym.kinds.repository.runs import run_tests
from mendgym.kinds.repository.task import RepositoryTask
from mendgym.sandbox.commands import COMMAND_LIMITS, run_command
from mendgym.sandbox.limits import Limits

logger = logging.getLogger(__name__)

_SECONDS, _DAY = 120, 86_400
_SLOWDOWN = 3
"""A candidate may take this many times as long as tests that nearly reach the limit."""
_PROGRAM = "program.py"
_TAKING_ITS_NAMES = (
    "globals().update({name: each for name, each in vars(__import__('program')).items()"
    " if not name.startswith(('__', 'test'))})"
)


class Check(ABC):
    """Its first call is with no change. Its attributes tell the search how to test like it."""

    proves = "The tests now pass. What they do not cover is unchecked."
    log = ""
    """All that the last run said."""
    sources: Mapping[str, SourceFile]
    """The files that may change, by their paths in `files`."""
    files: Files
    installed: Files = MappingProxyType({})
    venv: Path | None = None
    suite: Sequence[object]
    """The form of the tests, and then its arguments."""
    seconds: tuple[float, float]
    """The least and the most processor time that one test is allowed."""
    limits = COMMAND_LIMITS._replace(cpu_seconds=_DAY, wall_seconds=_DAY)

    @abstractmethod
    def objection(self, changed: Mapping[str, str]) -> str | None: ...

    def stored(self, path: str, text: str) -> str:
        """As `files` holds a file: its own bytes, read as UTF-8."""
        return self.sources[path].encoded(text).decode(errors="surrogateescape")

    def test_text(self, name: str) -> str:
        return name.rpartition("::")[2]

    def tests_source(self, names: Collection[str]) -> list[str]:
        return [self.files.get(path, "") for path in {name.partition("::")[0] for name in names}]

    def _files_with(self, changed: Mapping[str, str]) -> Files:
        return {**self.files, **{path: self.stored(path, text) for path, text in changed.items()}}


def check_for(request: FixRequest) -> Check:
    path, tests = request.path, request.tests or Path()
    if path and not path.exists():
        raise InputError(f"cannot read {path}: No such file or directory")
    if path and request.command:
        if not path.resolve().is_relative_to(Path.cwd().resolve()):
            raise InputError(f"cannot run {request.command!r} on {path} from here: it lies outside")
        venv = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix)
        own = venv if (venv / "pyvenv.cfg").is_file() else None
        return _Command(path, Path.cwd().resolve(), request.command, own)
    if path and (path / tests).exists():  # A folder's own tests come before any namesake.
        tests = path / tests
    if not tests.exists():
        raise InputError(f"{tests}: no such file or folder")
    if path and tests.is_dir():
        return _TestSuite(path, tests)
    nodes = _nodes(text := SourceFile.read(tests).text)
    if not path or not (path.is_dir() or _import_it(nodes, request.source)):
        return _Assertions(request.source, text)
    if any(map(is_test, nodes)) or not any(isinstance(node, ast.Assert) for node in nodes):
        return _TestSuite(path, tests)
    task = _project(path, tests)  # Bare assertions, in which pytest would find no test.
    script = shlex.quote(f"./{tests.resolve().relative_to(root := _root(path, tests))}")
    compile_modules(site_packages(venv := venv_of(task, task.new)))
    check = _Command(path, root, f"PYTHONPATH=.:src python {script}", venv, tests)
    check.proves = Check.proves
    return check


class _Assertions(Check):
    """Tests of the program's top-level names, as a Python task has."""

    limits = Check.limits._replace(memory_bytes=Limits().memory_bytes)

    def __init__(self, source: SourceFile, tests: str) -> None:
        self._tests, self.sources = tests, {_PROGRAM: source}
        self._task = PythonTask(
            id="file", statement="", reference="", tests=tests, visible_tests=tests
        )
        suite = compile_suite(tests, "", None, selectable=True)
        self._texts = {str(number): text for number, text in enumerate(suite.texts)}
        self.files = {_PROGRAM: self.stored(_PROGRAM, source.text)}
        if suite.needs_pytest and any(map(is_test, _nodes(tests))):
            futures = "".join(re.findall(r"(?m)^from __future__ import .*\n", tests))
            whole = f"{futures}{_TAKING_ITS_NAMES}\n{tests.replace(futures, '')}"
            self.files = {**self.files, "test_program.py": whole}
            self.suite, self.seconds = ("pytest", "test_program.py"), _TestSuite.seconds
        else:
            self.suite = ("assertions", suite.request.code, suite.request.names, RECORDER)
            self.seconds = (0.02, 3.0)

    def objection(self, changed: Mapping[str, str]) -> str | None:
        self.log = complaint(self._task, changed.get(_PROGRAM, self.sources[_PROGRAM].text)) or ""
        return self.log or None

    def test_text(self, name: str) -> str:
        return self._texts.get(name) or super().test_text(name)

    def tests_source(self, names: Collection[str]) -> list[str]:
        return [self._tests]


class _TestSuite(Check):
    seconds = (0.2, 15.0)

    def __init__(self, path: Path, tests: Path) -> None:
        self._task = task = _project(path, tests)
        self.files, self.installed = repository(task), installed_record(task)
        self.sources = _sources(path, _root(path, tests), self.files, tests)
        self.venv, self.suite = venv_of(task, task.new), shlex.split(task.test_command)
        self._required: set[str] | None = None
        self._examples: dict[str, set[str]] = {}

    def objection(self, changed: Mapping[str, str]) -> str | None:
        started = time.monotonic()
        run = run_tests(self._task, self._task.new, self._files_with(changed))
        self.log = run.log
        if self._required is None:
            if not run.outcomes and "no tests ran" in run.log:
                raise InputError("pytest finds no tests there; for a script, use --command")
            self._required = {n for n, outcome in run.outcomes.items() if outcome != "skipped"}
            self._altered = set(run.altered)
            if not run.is_cut_short:
                seconds = max(_SECONDS, _SLOWDOWN * (time.monotonic() - started))
                self._task = self._task.model_copy(update={"time_limit": seconds})
        failed = {name for name, outcome in run.outcomes.items() if outcome == "failed"}
        missing = failed | (self._required - run.passed)
        is_whole = run.passed and not re.search(r"^ERROR ", run.log, re.MULTILINE)
        if missing or not is_whole or set(run.altered) - self._altered:
            return describe_failure(run, missing)
        return next(filter(None, map(self._broken_example, changed, changed.values())), None)

    def _broken_example(self, path: str, text: str) -> str | None:
        """Docstrings often show the ordinary use that a regression test leaves out."""
        if ">>>" not in self.sources[path].text:
            return None
        command = shlex.join(["pytest", "-q", "--doctest-modules", f"./{path}"])
        task = self._task.model_copy(update={"test_command": command})
        if path not in self._examples:
            self._examples[path] = run_tests(task, task.new, self.files).passed
        if not (held := self._examples[path]):
            return None
        broken = held - run_tests(task, task.new, self._files_with({path: text})).passed
        return f"Error: it breaks an example in {self.test_text(min(broken))}" if broken else None


class _Command(Check):
    """It runs in a copy of `root`."""

    proves = "The command now exits with 0. That does not show that what it does is right."
    seconds = (0.4, _SECONDS)

    def __init__(
        self, path: Path, root: Path, command: str, venv: Path | None, tests: Path | None = None
    ) -> None:
        self._words, self.files, self.venv = ["sh", "-c", command], read_folder(root), venv
        self.sources = _sources(path, root, self.files, tests)
        self.suite = ("command", *self._words)

    def objection(self, changed: Mapping[str, str]) -> str | None:
        limits = COMMAND_LIMITS._replace(cpu_seconds=_SECONDS, wall_seconds=_SECONDS)
        with scratch_copy(self._files_with(changed)) as work:
            ended = run_command(self._words, work, self.venv, limits)
        self.log = ended.stdout + ended.stderr
        if ended.exit_code == 127:
            raise InputError(f"the command cannot be started: {self.log.strip()}")
        if ended.breach:
            return f"Error: it exceeds the {ended.breach} limit"
        return describe_error(self.log) if ended.exit_code else None


def _project(path: Path, tests: Path) -> RepositoryTask:
    root = _root(path, tests)
    command = shlex.join(["pytest", "-q", f"./{tests.resolve().relative_to(root)}"])
    side = current_side(files := with_version_file(read_folder(root)))
    return RepositoryTask(
        id=root.name,
        statement="",
        files=files,
        old=side,
        new=side,
        test_command=command,
        time_limit=_SECONDS,
    )


def _sources(path: Path, root: Path, files: Files, tests: Path | None) -> dict[str, SourceFile]:
    """The file itself, or the modules in the folder that are not tests."""
    place = path.resolve().relative_to(root)
    if not path.is_dir():
        return {place.as_posix(): SourceFile.read(path)}
    found = {}
    modules = (each for each in files if Path(each).is_relative_to(place) and is_source(each))
    for name in (each for each in modules if (root / each).exists()):
        data = files[name].encode(errors="surrogateescape")
        source = SourceFile(str(path / Path(name).relative_to(place)), data)
        try:
            if source.text and root / name != (tests and tests.resolve()):
                found[name] = source
        except InputError as error:
            logger.warning("Not searched: %s", error)
    if not found:
        raise InputError(f"{path} holds no Python file but for tests")
    return found


def _nodes(tests: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(tests)))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the tests do not compile: {error}") from error


def _import_it(tests: Sequence[ast.AST], source: SourceFile) -> bool:
    """Whether they reach the file through an import, rather than take its names for granted."""
    aliases = [each for each in tests if isinstance(each, ast.alias)]
    modules = [each.module or "" for each in tests if isinstance(each, ast.ImportFrom)]
    modules += [
        alias.name for each in tests if isinstance(each, ast.Import) for alias in each.names
    ]
    tops = {name.partition(".")[0] for name in modules}
    bound = {each.asname or each.name for each in aliases}
    bound |= {getattr(each, "name", None) or getattr(each, "arg", "") for each in tests}
    free = {each.id for each in tests if isinstance(each, ast.Name)} - bound
    defined = re.findall(r"(?m)^(?:def|class) +(\w+)", source.text)
    takes_names = "*" not in bound and not free.isdisjoint(defined)
    return Path(source.name).stem in tops or not (takes_names or tops <= sys.stdlib_module_names)


def _root(path: Path, tests: Path) -> Path:
    """The project that holds both."""
    folders = (each if each.is_dir() else each.parent for each in (path.resolve(), tests.resolve()))
    common = Path(os.path.commonpath(list(folders)))
    if common == common.parent:
        raise InputError(f"{path} and {tests} are not in one project")
    while (common / "__init__.py").exists():
        common = common.parent
    return common.parent if common.name == "src" else common
