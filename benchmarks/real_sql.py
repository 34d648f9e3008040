"""Trains the `real-sql` recipe on Spider train, and measures it on real mistakes.

A finished RUN is only measured, and an unfinished one is resumed.
"""

import argparse
import json
import logging
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from data import data_file

import mendgym
from mendgym.core.blocking import wait_for
from mendgym.core.environment import Environment
from mendgym.core.grade import Grade
from mendgym.core.policy import Policy, Sampling
from mendgym.core.task import Task
from mendgym.core.task_file import write_tasks
from mendgym.kinds.registry import KINDS, load_tasks
from mendgym.kinds.sql.compact.prompt import shown_tables
from mendgym.kinds.sql.grader import reference_result
from mendgym.kinds.sql.retrying import RetryEnvironment
from mendgym.rollout.play import Episode, play
from mendgym.rollout.preparation import sample, with_prompt
from mendgym.runs.folder import RunFolder
from mendgym.runs.results import Attempt, compare, summarise
from mendgym.workflows.config.recipes import config_of_run
from mendgym.workflows.data.splits import TaskSplits, pooled
from mendgym.workflows.named_model import NamedModel

SQL = KINDS["sql"]
TURNS = 3
_RATE = "{solved} of {tasks} ({rate:.1%}; {interval[0]:.1%} to {interval[1]:.1%})"


class WithoutFeedback(RetryEnvironment):
    def feedback(self, query: str, grade: Grade) -> str:
        return ""


class Measurement:
    """One model on one split of the real mistakes."""

    def __init__(self, model: str | Path, split: str) -> None:
        self.model = NamedModel.named(model)
        self.file = data_file(f"spider_mistakes/{split}.jsonl")
        self.tasks = with_prompt(load_tasks(self.file), self.model.prompt)

    @cached_property
    def policy(self) -> Policy:
        return self.model.open(self.tasks)

    @cached_property
    def one_reply(self) -> list[Attempt]:
        return self.greedy(self.tasks)

    def greedy(
        self,
        tasks: Sequence[Task],
        environment: Callable[..., Environment] = SQL.environment,
        turns: int = 1,
        mends_names: bool = True,
    ) -> list[Attempt]:
        tasks = list(map(SQL.for_evaluation, tasks)) if mends_names else tasks
        episodes = [Episode(task, environment(task, turns), seed=0) for task in tasks]
        played = wait_for(play(self.policy, episodes, Sampling(self.model.rollout.max_tokens, 0.0)))
        return [Attempt(each.task, [each.ending]) for each in played]


def show(title: str, attempts: Sequence[Attempt], baseline: Sequence[Attempt] = ()) -> None:
    line = _RATE.format(**summarise(attempts))
    if baseline:
        gain = compare(baseline, attempts)
        line += ", a gain of {rate:+.1%} ({interval[0]:+.1%} to {interval[1]:+.1%})".format(**gain)
    print(f"{title}: {line}", flush=True)


def reply(measured: Measurement) -> None:
    show("One greedy reply", measured.one_reply)


def unmended(measured: Measurement) -> None:
    show("One greedy reply, as written", measured.greedy(measured.tasks, mends_names=False))


def search(measured: Measurement) -> None:
    found = mendgym.evaluate(measured.model.model.name, measured.file, search=True)
    how = (
        "{right_when_offered:.0%} of the {offered} offered are right; median {median_seconds:.1f} s"
    )
    print(f"With the search: {_RATE.format(**found)}; {how.format(**found['search'])}", flush=True)


def turns(measured: Measurement) -> None:
    told = measured.greedy(measured.tasks, RetryEnvironment, TURNS)
    blanked = measured.greedy(measured.tasks, WithoutFeedback, TURNS)
    show("Three turns, against one reply", told, measured.one_reply)
    show("Three turns with the feedback blanked, against three with it", blanked, told)


def afresh(measured: Measurement) -> None:
    written = measured.greedy([SQL.for_writing(task) for task in measured.tasks])
    paired = [
        Attempt(task, each.endings) for task, each in zip(measured.tasks, written, strict=True)
    ]
    show("Written without the broken query, against repair", paired, measured.one_reply)


def generated(measured: Measurement) -> None:
    tasks = with_prompt(load_tasks(data_file("spider_repair/test.jsonl")), measured.model.prompt)
    show("Spider repair, from another generator", measured.greedy(tasks))


def hidden_tables() -> None:
    """Few of these schemas exceed the prompt's own budget, so smaller ones are tried too."""
    sets = {
        "real mistakes": load_tasks(data_file("spider_mistakes/train.jsonl")),
        "questions alone": load_tasks(data_file("spider_train/train.json")),
    }
    for name, tasks in sets.items():
        for budget in (2400, 1200, 600):
            cut = missed = 0
            for task in tasks:
                shown = shown_tables(task.load(), task.statement, task.broken, budget)
                if len(shown) < len(task.load().tables):
                    needed = {table.lower() for table, _ in reference_result(task).reads}
                    cut += 1
                    missed += not needed <= {table.name.lower() for table in shown}
            print(f"{name}, {budget} characters: {missed} of {cut} cut schemas lack a needed table")


def train(run: RunFolder, overrides: Sequence[str]) -> None:
    """The validation split is the run's held-out set, so training never reads the test split."""
    if run.summary.exists():
        return
    real = {"source": str(data_file("spider_mistakes/train.jsonl")), "name": "mistakes"}
    sets = [
        {"source": str(data_file("spider_train/train.json").parent), "weight": 5},
        # They have only 222 distinct answers, which all 1,470 would teach by heart.
        real | {"limit": 900, "fresh_mistakes": 0, "writing": False},
    ]
    held_out = data_file("spider_mistakes/validation.jsonl")
    settings = [f"run.dir={run.path}", f"tasks.train={json.dumps(sets)}", f"tasks.eval={held_out}"]
    started = time.perf_counter()
    if run.exists:
        mendgym.resume(run.path, overrides)
    else:
        mendgym.train("real-sql", [*settings, *overrides])
    print(f"Trained in {(time.perf_counter() - started) / 60:.1f} minutes", flush=True)


def control(run: RunFolder, split: str, seeds: int) -> None:
    """From the run's supervised start: its last stage, against more supervised training.

    That takes the reserved tasks too, and as many others as fill the same time.
    """
    config, summary = config_of_run(run), run.read_summary()
    splits, first = TaskSplits(config), summary["supervised"]
    reserved = pooled(splits.mixture)
    steps = round(first["steps"] * summary["seconds"] / first["seconds"])
    examples = steps * config.supervised.tasks_per_step
    folder = run.path.with_name(f"{run.path.name}-control")
    folder.mkdir(exist_ok=True)
    files = [folder / f"reserved-{number}.jsonl" for number in range(len(splits.mixture))]
    for file, each in zip(files, splits.mixture, strict=True):
        write_tasks(file, each.tasks)
    write_tasks(
        folder / "more.jsonl", reserved + sample(splits.taught, max(examples - len(reserved), 0))
    )
    weights = {str(file): each.weight for file, each in zip(files, splits.mixture, strict=True)}
    common = [f"model.name={run.supervised / 'model'}", "eval.limit=0"]
    common += ["tasks.fresh_mistakes=0", "tasks.writing=false"]
    more = [f"tasks.train={folder}/more.jsonl", f"run.minutes={summary['seconds'] / 60}"]
    stages = {
        "rl": (mendgym.train, f"tasks.train={json.dumps(weights)}", "supervised.epochs=0"),
        "sft": (mendgym.sft, *more, "supervised.learning_rate=2e-4"),
    }
    gains = []
    for seed in range(seeds):
        results = {}
        for name, (start, *settings) in stages.items():
            is_own = name == "rl" and seed == config.run.seed
            later = run if is_own else RunFolder(folder / f"{name}-{seed}")
            if not later.summary.exists():
                start("real-sql", [*common, *settings, f"run.seed={seed}", f"run.dir={later.path}"])
            results[name] = Measurement(later.path, split).one_reply
            show(f"Seed {seed}, {name}, {later.read_summary()['seconds']:.0f} s", results[name])
        show(f"Seed {seed}, rl against sft", results["rl"], results["sft"])
        gains.append(compare(results["sft"], results["rl"])["rate"])
    print(f"Reinforcement learning against supervised training: {statistics.fmean(gains):+.1%}")


ROWS = {row.__name__: row for row in (reply, unmended, search, turns, afresh, generated)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="the run's folder")
    parser.add_argument("overrides", nargs="*", help="settings, such as model.name=NAME")
    parser.add_argument("--untrained", metavar="MODEL", help="measure this model instead of a run")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=["reply", "search", "turns"])
    parser.add_argument(
        "--control", type=int, metavar="SEEDS", help="compare the last stage with sft"
    )
    parser.add_argument("--tables", action="store_true", help="count needed tables left out")
    options = parser.parse_args()
    if not (options.run or options.untrained or options.tables):
        parser.error("give --run, --untrained or --tables")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mendgym").setLevel(logging.INFO)
    if options.tables:
        hidden_tables()
    if options.run:
        train(RunFolder(options.run), options.overrides)
    if options.rows and (model := options.untrained or options.run):
        measured = Measurement(model, options.split)
        for row in options.rows:
            ROWS[row](measured)
    if options.run and options.control:
        control(RunFolder(options.run), options.split, options.control)


if __name__ == "__main__":
    main()
