"""Trains the `real-python` recipe on public data, and measures it on HumanEvalFix.

A finished RUN is only measured, and an unfinished one is resumed. Each task's result is kept in
the folder RUN-measured, so measuring is resumed too. Delete that after a change to the search.
"""

import argparse
import ast
import json
import logging
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from data import data_file, humanevalfix
from real_python_packages import listed_bugs, mend
from real_python_sets import PLANTED, write_sets

import mendgym
from mendgym.core.blocking import wait_for
from mendgym.core.data_sets import ImportSettings
from mendgym.core.files import read_records
from mendgym.core.fixing import FixRequest
from mendgym.core.policy import Sampling
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Ending
from mendgym.kinds.python.environment import PythonEnvironment
from mendgym.kinds.python.importers import IMPORTERS
from mendgym.kinds.registry import KINDS, load_tasks
from mendgym.policies.settings import ModelSettings
from mendgym.rollout.play import Episode, play
from mendgym.rollout.preparation import with_prompt
from mendgym.runs.folder import RunFolder
from mendgym.runs.results import Attempt, compare, summarise
from mendgym.search.evaluation import search_tasks
from mendgym.search.loop import search
from mendgym.search.report import describe
from mendgym.workflows.config.recipes import config_of_run
from mendgym.workflows.named_model import NamedModel
from mendgym.workflows.searching import NO_MODEL, SAMPLES, for_model, open_for_search

PYTHON = KINDS["python"]
REPLY_TOKENS, REPLIES_AT_ONCE = 200, 24
_RATE = "{solved} of {tasks} ({rate:.1%}; {interval[0]:.1%} to {interval[1]:.1%})"
_GAIN = "{rate:+.1%} ({interval[0]:+.1%} to {interval[1]:+.1%})"


class Limits(NamedTuple):
    minutes: float
    most_tested: int | None
    """Under this limit only edits are tried, and no replies."""

    def __str__(self) -> str:
        return f"{self.minutes:g}-{self.most_tested}"


class WithoutBacktracking(PythonEnvironment):
    def is_futile(self, reply: str) -> bool:
        return False


class Measurement:
    """One model's results, each of which is worked out only if the folder lacks it."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder, run = name, folder, RunFolder(Path(name))
        self._named = NamedModel.named(name)
        self._identity = derive_seed(run.summary.read_text() if run.exists else name)

    def searched(self, tasks: Sequence[Task], title: str, limits: Limits) -> list[dict]:
        def measure(missing):
            model, limited = self._model_under(limits), partial(self._limited, limits)
            return map(asdict, search_tasks(missing, model, limited, limits.minutes))

        return self._kept(f"{title}-{limits}", {task.id: task for task in tasks}, measure)

    def mended(self, bugs: dict, clones: Path, limits: Limits) -> list[dict]:
        """As `mendgym.fix` does, but with one load of the model, and a limit on the test runs."""

        def fix(model, request):
            targets = PYTHON.fix_targets(self._limited(limits, request))
            if not (problem := targets[0].problem):
                return {"status": "not_broken"}
            return {"problem": problem} | describe(search(targets, model, limits.minutes))

        def measure(missing):
            return (mend(bug, clones, partial(fix, self._model_under(limits))) for bug in missing)

        return self._kept(f"packages-{limits}", bugs, measure)

    def replied(self, tasks: Sequence[Task], environment: type[PythonEnvironment]) -> list[dict]:
        def reply(missing):
            asked, greedy = with_prompt(missing, self._named.prompt), Sampling(REPLY_TOKENS, 0.0)
            for start in range(0, len(asked), REPLIES_AT_ONCE):
                some = asked[start : start + REPLIES_AT_ONCE]
                episodes = [Episode(task, environment(PYTHON, task, 1), seed=0) for task in some]
                played = wait_for(play(self._model.policy, episodes, greedy))
                yield from ({"ending": e.ending, "reply": e.turns[0].text} for e in played)

        return self._kept(f"reply-{environment.__name__}", {task.id: task for task in tasks}, reply)

    def _kept(
        self, title: str, items: dict, measure: Callable[[list], Iterable[dict]]
    ) -> list[dict]:
        path = self._folder / f"{Path(self.name).name}-{self._identity:x}-{title}.jsonl"
        known = {each["id"]: each for _, each in read_records(path)} if path.exists() else {}
        if missing := [name for name in items if name not in known]:
            for name, record in zip(missing, measure([items[n] for n in missing]), strict=True):
                known[name] = record | {"id": name}
                with path.open("a", encoding="utf-8") as file:
                    print(json.dumps(known[name]), file=file)
        return [known[name] for name in items]

    def _limited(self, limits: Limits, request: FixRequest) -> FixRequest:
        request = for_model(self._named, request)
        return replace(request, most_tested=limits.most_tested or request.most_tested)

    def _model_under(self, limits: Limits):
        return self._model and replace(self._model, samples=0 if limits.most_tested else SAMPLES)

    @cached_property
    def _model(self):
        return open_for_search(self._named, (), SAMPLES, 0, None)


class Rows:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options, self._measurement = options, cache(lambda name: Measurement(name, folder))
        self._model = self._measurement(options.untrained or str(options.run))
        self._folder, self._chosen = folder, slice(options.first, None, options.every)
        self._limits = Limits(options.minutes, options.most_tested)

    @cached_property
    def _tasks(self) -> Sequence[Task]:
        if self._options.split == "test":
            source = data_file("humanevalfix/humanevalpack.jsonl")
            return IMPORTERS["humanevalfix"](source, ImportSettings())[self._chosen]
        return load_tasks(write_sets(self._folder, ["validation"])["validation"])[self._chosen]

    @cached_property
    def _fully_tested(self) -> list[Task]:
        return [task.model_copy(update={"visible_tests": None}) for task in self._tasks]

    def search(self) -> None:
        records = self._model.searched(self._fully_tested, "all-tests", self._limits)
        print(f"With the search, given the tests: {self._rate(records)}; {_effort(records)}")
        # Every third task was used to judge the idea of the search, before it was written.
        seen = {task.id for task in humanevalfix()[::3]}
        if 0 < len(others := [each for each in records if each["id"] not in seen]) < len(records):
            print(f"  Without every third task: {self._rate(others)}")

    def half(self) -> None:
        tasks = list(map(with_half_its_tests, self._tasks))
        records = self._model.searched(tasks, "half", self._limits)
        offered = [each for each in records if each["offer"] is not None]
        wrong = sum(each["ending"] != Ending.SOLVED for each in offered)
        print(f"Given the examples and alternate assertions: {self._rate(records)}")
        print(f"  {wrong} of the {len(offered)} offered fail an unseen one; {_effort(records)}")

    def equal(self) -> None:
        names, most = [NO_MODEL, self._model.name], self._options.most_tested or 100
        if not self._options.untrained:
            names.insert(1, config_of_run(RunFolder(self._options.run)).model.name)
        limits = self._limits._replace(most_tested=most)
        found = {
            name: self._measurement(name).searched(self._fully_tested, "all-tests", limits)
            for name in names
        }
        for runs in sorted({min(each, most) for each in (1, 3, 10, 30, 100, most)}):
            print(f"Repaired within {runs} test runs:")
            before = None
            for name, records in found.items():
                own = self._attempts(within(each, runs) for each in records)
                gain = f", a gain of {_GAIN.format(**compare(before, own))}" if before else ""
                print(f"  {name}: {_RATE.format(**summarise(own))}{gain}")
                before = own

    def reply(self) -> None:
        replied = partial(self._model.replied, self._tasks)
        print(f"One greedy reply: {self._rate(replied(PythonEnvironment))}")
        print(f"  Without backtracking: {self._rate(replied(WithoutBacktracking))}")

    def history(self) -> None:
        self._packages("Bugs from the packages' history", planted=False)

    def planted(self) -> None:
        self._packages("Bugs planted in the packages", planted=True)

    def _packages(self, title: str, planted: bool) -> None:
        bugs = dict(list(listed_bugs(planted).items())[self._chosen])
        records = self._model.mended(bugs, self._options.clones, self._limits)
        for each in records:
            print("  {id}: {status}, {tested} tested, {seconds:.0f} s".format(**each))
        fixed = [each for each in records if each["status"] == "fixed"]
        same = sum(each["is_original"] for each in fixed)
        print(f"{title}: {len(fixed)} of {len(records)} pass, {same} with the authors' own code")

    def _attempts(self, records: Iterable[dict]) -> list[Attempt]:
        tasks = {task.id: task for task in self._tasks}
        return [Attempt(tasks[each["id"]], [Ending(each["ending"])]) for each in records]

    def _rate(self, records: Iterable[dict]) -> str:
        return _RATE.format(**summarise(self._attempts(records)))


def _effort(records: Sequence[dict]) -> str:
    seconds, tested = (statistics.median(r[key] for r in records) for key in ("seconds", "tested"))
    return f"a median of {seconds:.1f} s and {tested:g} test runs"


def within(record: dict, runs: int) -> dict:
    is_in_time = record["first_pass"] is not None and record["first_pass"] <= runs
    return record if is_in_time else record | {"ending": Ending.WRONG}


def with_half_its_tests(task):
    """The search sees the example tests, and every other assertion of the rest."""
    tree, numbers = ast.parse(task.tests), count()
    for function in (each for each in tree.body if isinstance(each, ast.FunctionDef)):
        kept = [s for s in function.body if not isinstance(s, ast.Assert) or next(numbers) % 2 == 0]
        function.body = kept or [ast.Pass()]
    examples = (task.visible_tests or "").replace("check(", "check_examples(")
    return task.model_copy(update={"visible_tests": f"{examples}\n{ast.unparse(tree)}\n"})


def train(run: RunFolder, folder: Path, share: float, overrides: Sequence[str]) -> None:
    """The validation mistakes are the run's held-out set, so training never plays the test."""
    if run.summary.exists():
        return
    started, files = time.perf_counter(), write_sets(folder, [*PLANTED, "validation"], share)
    sets = [{"source": str(files[name]), "fresh_mistakes": n} for name, n in PLANTED.items()]
    settings = [f"run.dir={run.path}", f"tasks.train={json.dumps(sets)}"]
    if run.exists:
        mendgym.resume(run.path, overrides)
    else:
        mendgym.train("real-python", [*settings, f"tasks.eval={files['validation']}", *overrides])
    print(f"Trained in {(time.perf_counter() - started) / 60:.1f} minutes", flush=True)


def parse_options() -> argparse.Namespace:
    rows = ["search", "half", "equal", "reply", "history", "planted"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="the run's folder")
    parser.add_argument("overrides", nargs="*", help="settings, such as model.name=NAME")
    parser.add_argument("--share", type=float, default=1, help="train on this share of the data")
    parser.add_argument(
        "--untrained",
        nargs="?",
        const=ModelSettings().name,
        metavar="MODEL",
        help="measure this model, or none, instead of a run",
    )
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows[:4])
    parser.add_argument("--clones", type=Path, help="the packages' clones, for the last two rows")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--first", type=int, default=0, help="the number of the first task taken")
    parser.add_argument("--minutes", type=float, default=5, help="the limit of each search")
    parser.add_argument("--most-tested", type=int, help="a limit on each search's test runs")
    options = parser.parse_args()
    if not (options.run or options.untrained):
        parser.error("give --run or --untrained")
    if not options.clones and set(options.rows) & set(rows[4:]):
        parser.error("history and planted need --clones, a folder with each package's clone")
    if not (0 < options.share <= 1 and options.every > 0 and options.minutes > 0):
        parser.error("--share must be above 0 and at most 1, and --every and --minutes above 0")
    return options


def main() -> None:
    options = parse_options()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mendgym").setLevel(logging.INFO)
    folder = Path(f"{options.run or 'runs/untrained'}-measured").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not options.untrained:
        train(RunFolder(options.run), folder, options.share, options.overrides)
    rows = Rows(options, folder)
    for row in options.rows:
        getattr(rows, row)()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
