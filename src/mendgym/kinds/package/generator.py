"""Makes tasks by planting bugs in a package, function by function, and running its tests."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random

from mendgym.core.diffs import Files
from mendgym.core.errors import BrokenTaskError
from mendgym.core.seeds import derive_seed
from mendgym.kinds.migration.building.requirements import requirements_of
from mendgym.kinds.migration.judging.exam import exam_of
from mendgym.kinds.migration.judging.grader import judge
from mendgym.kinds.migration.judging.rules import Rules
from mendgym.kinds.migration.judging.trials import run_tests
from mendgym.kinds.migration.materials import repository
from mendgym.kinds.migration.task import MigrationTask, Side
from mendgym.kinds.package.failures import describe_failure
from mendgym.kinds.package.functions import Function, functions_in
from mendgym.kinds.package.task import PackageTask
from mendgym.kinds.python.bugs import Mutation
from mendgym.kinds.python.bugs.source import Source
from mendgym.kinds.python.generator import look_up, parses
from mendgym.sandbox.pool import in_parallel

_LONGEST_FUNCTION = 60
_TRIES_PER_TASK = 2
_NOT_SOURCE = ("setup.py", "noxfile.py", "docs/", "doc/", "examples/", "build/", "benchmarks/")


@dataclass
class Harvest:
    tasks: list[PackageTask] = field(default_factory=list)
    survivors: list[str] = field(default_factory=list)
    """Changes that no test noticed."""
    skipped: list[str] = field(default_factory=list)


def current_side(files: Files) -> Side:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Side(python=python, pins=(*requirements_of(files, python), "pytest"))


def make_tasks(
    source: Path,
    files: Files,
    test_command: str,
    *,
    only: str | None = None,
    seed: int = 0,
    per_function: int = 3,
    families: Sequence[str] | None = None,
) -> list[Harvest]:
    """One for each function. `files` are those of `source`, of which `only` may name one."""
    mutations, side = look_up(families), current_side(files)
    whole = MigrationTask(
        id=source.name, statement="", source=source, old=side, new=side, test_command=test_command
    )
    if not (required := exam_of(whole).required):
        raise BrokenTaskError("no test passes steadily")
    started = time.monotonic()
    run_tests(whole, side, files)
    shared = {"source": source, "environment": side, "test_command": test_command}
    shared |= {
        "tests": sorted(required),
        "time_limit": min(round(10 + 8 * (time.monotonic() - started)), 3600),
    }

    def harvest(found: tuple[str, Function]) -> Harvest:
        path, function = found
        own = {"path": path, "function": function.name, "statement": function.statement}
        own |= {"id": f"{path}:{function.name}", "reference": function.code}
        unbroken = PackageTask.model_validate(shared | own | {"broken": "", "failure": ""})
        return _harvest(unbroken, function, mutations, seed, per_function)

    rules = Rules(whole)
    modules = [path for path in files if path.endswith(".py") and not path.startswith(_NOT_SOURCE)]
    editable = [
        path for path in modules if only in (None, path) and not rules.objection(path, files[path])
    ]
    return in_parallel(harvest, [(path, f) for path in editable for f in functions_in(files[path])])


def _harvest(
    unbroken: PackageTask, function: Function, mutations: Sequence[Mutation], seed: int, wanted: int
) -> Harvest:
    files, result = repository(unbroken.repository), Harvest()
    if function.code.count("\n") > _LONGEST_FUNCTION:
        return Harvest(skipped=[f"{unbroken.id}: it has over {_LONGEST_FUNCTION} lines"])
    restored = function.module_with(function.code)
    judged = judge(unbroken.repository, {**files, unbroken.path: restored or ""})
    if judged.objections or not (restored and judged.solved):
        return Harvest(skipped=[f"{unbroken.id}: it cannot be shown apart from its module"])
    mutants = _mutants(function.code, mutations, Random(derive_seed(seed, unbroken.id)))
    for mutation, code in islice(mutants, _TRIES_PER_TASK * wanted):
        judged = judge(
            unbroken.repository, {**files, unbroken.path: function.module_with(code) or ""}
        )
        if judged.objections:
            continue
        if judged.solved:
            result.survivors.append(f"{unbroken.id}: {_changed_line(function.code, code)}")
            continue
        own = {"id": f"{unbroken.id}-{mutation.name}", "family": mutation.name, "broken": code}
        own["failure"] = describe_failure(judged.trial, judged.missing)
        result.tasks.append(unbroken.model_copy(update=own))
        if len(result.tasks) == wanted:
            break
    return result


def _mutants(
    code: str, mutations: Sequence[Mutation], randomness: Random
) -> Iterator[tuple[Mutation, str]]:
    """One of each mutation. Any test catches a syntax error, which says nothing of the package."""
    source, seen = Source(code), {code}
    for mutation in randomness.sample(mutations, len(mutations)):
        candidates = sorted(set(mutation.candidates(source)) - seen)
        randomness.shuffle(candidates)
        for broken in islice(
            (each for each in candidates if parses(each) and functions_in(each)), 1
        ):
            seen.add(broken)
            yield mutation, broken


def _changed_line(old: str, new: str) -> str:
    before, after = ([line.strip() for line in text.splitlines()] for text in (old, new))
    lost = next((line for line in before if before.count(line) > after.count(line)), "")
    added = next((line for line in after if after.count(line) > before.count(line)), "")
    return f"`{lost}` became `{added}`" if lost or added else "a statement moved"
