"""From a converged conversion: reinforcement learning, against more supervised training.

The control goes on from the conversion's checkpoint for as long as reinforcement learning took. An
autoregressive model is taught the same examples until it converges too, and then both kinds answer
one request at a time. Use an idle machine. Running the same command again continues the training.
"""

import argparse
import logging
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import plotly.graph_objects as plot
from training import finished

import mendgym
from mendgym.core.blocking import wait_for
from mendgym.core.policy import Policy, Request, Sampling
from mendgym.core.statistics import mean_interval
from mendgym.core.task import Task
from mendgym.policies.local.diffusion.sweeps import aup
from mendgym.policies.settings import DiffusionSettings
from mendgym.rollout.preparation import open_policy, sample
from mendgym.rollout.prompts import first_conversation
from mendgym.rollout.rewards import Rewarder
from mendgym.runs.folder import RunFolder
from mendgym.runs.results import Attempt, compare
from mendgym.workflows.config.recipes import as_yaml, config_of_run
from mendgym.workflows.config.schema import LIMITS, TrainConfig
from mendgym.workflows.data.splits import load_sets, pooled
from mendgym.workflows.evaluation import evaluate_stage

RECIPE = "diffusion-converged"
RESAMPLES = 2000
CHANGE = "{rate:+.1%} ({interval[0]:+.1%} to {interval[1]:+.1%})"

Sweep = Mapping[float, Sequence[Attempt]]
"""By threshold."""


class Model:
    def __init__(self, run: RunFolder) -> None:
        self.run, self.config = run, config_of_run(run)
        model = self.config.model.model_copy(update={"name": str(run.path)})
        decoding = self.config.diffusion.model_copy(update={"convert": False})
        self.policy = open_policy(model, None, decoding)

    def attempts(self, tasks: Sequence[Task], split: str, **denoising: float) -> list[Attempt]:
        path = self.run.evaluation("-".join([split, *map(str, denoising.values())]))
        step, rollout = self.run.read_summary()["steps"] + 1, self.config.rollout
        return evaluate_stage(self.policy, tasks, rollout, path, step, denoising, Rewarder())

    def sweep(self, tasks: Sequence[Task], split: str, thresholds: Sequence[float]) -> Sweep:
        return {each: self.attempts(tasks, split, threshold=each) for each in thresholds}


def taught(config: TrainConfig, folder: Path, start: Path | None, **limit: float) -> RunFolder:
    """A run of sft with these settings, which goes on from the checkpoint in `start`, if any."""
    if not (run := RunFolder(folder)).exists:
        if start:
            shutil.copytree(start, folder, dirs_exist_ok=True)
        folder.mkdir(exist_ok=True)
        own = dict.fromkeys(LIMITS) | limit | {"method": "supervised", "dir": str(folder)}
        settings = config.model_copy(update={"run": config.run.model_copy(update=own)})
        run.config.write_text(as_yaml(settings))
    if not run.read_summary():
        mendgym.resume(folder)
    return run


def train(folder: Path, overrides: Sequence[str]) -> dict[str, RunFolder]:
    run = RunFolder(folder / "reinforced")
    summary = finished(mendgym.train, RECIPE, run, ["eval.limit=0", *overrides])
    config, first = config_of_run(run), summary["supervised"]
    unending = config.supervised.model_copy(update={"patience": None})
    further = config.model_copy(update={"supervised": unending})
    minutes = (first["seconds"] + summary["seconds"]) / 60
    ordinary = config.model_copy(update={"diffusion": DiffusionSettings()})
    runs = {
        "converted": taught(further, folder / "converted", run.supervised, steps=first["steps"]),
        "reinforced": run,
        "control": taught(further, folder / "control", run.supervised, minutes=minutes),
        "autoregressive": taught(
            ordinary, folder / "autoregressive", None, epochs=config.supervised.epochs
        ),
    }
    control = runs["control"].read_summary()
    more = {name: control[name] - first[name] for name in ("steps", "seconds")}
    for name, stage in {
        "Conversion": first,
        "Then reinforcement learning": summary,
        "Or more supervised training": more,
        "The autoregressive model": runs["autoregressive"].read_summary()["supervised"],
    }.items():
        ending = {None: "", True: ", converged", False: ", NOT converged"}[stage.get("converged")]
        print(f"{name}: {stage['steps']} steps in {stage['seconds']:.0f} s{ending}", flush=True)
    return runs


def curve(sweep: Sweep, chosen: Sequence[int]) -> list[tuple[float, float]]:
    """Tokens per pass and the percentage solved, on the tasks with these numbers."""
    samples = ([attempts[number] for number in chosen] for attempts in sweep.values())
    return [
        (
            sum(each.tokens for each in own) / sum(each.forwards for each in own),
            100 * statistics.fmean(each.solved for each in own),
        )
        for own in samples
    ]


def aup_difference(ours: Sweep, theirs: Sweep, tasks: Sequence[Task]) -> str:
    """With a paired bootstrap over clusters, because AUP is no mean over tasks."""

    def difference(chosen: Sequence[int]) -> float:
        curves = curve(ours, chosen), curve(theirs, chosen)
        best = max(rate for each in curves for _, rate in each)
        return aup(curves[0], best) - aup(curves[1], best)

    members = defaultdict(list)
    for number, task in enumerate(tasks):
        members[task.cluster].append(number)
    clusters, randomness = list(members.values()), Random(0)
    drawn = (randomness.choices(clusters, k=len(clusters)) for _ in range(RESAMPLES))
    found = [difference([number for cluster in each for number in cluster]) for each in drawn]
    low, *_, high = statistics.quantiles(found, n=40)
    return f"{difference(range(len(tasks))):+.0f} ({low:+.0f} to {high:+.0f})"


def show_curves(sweeps: Mapping[str, Sweep], tasks: Sequence[Task], page: Path) -> None:
    curves = {name: curve(sweep, range(len(tasks))) for name, sweep in sweeps.items()}
    best = max(rate for points in curves.values() for _, rate in points)
    figure = plot.Figure(layout={"xaxis_title": "tokens per forward", "yaxis_title": "solved, %"})
    for name, points in curves.items():
        figure.add_scatter(x=[x for x, _ in points], y=[y for _, y in points], name=name)
        listed = ", ".join(f"{rate:.1f}% at {tpf:.2f}" for tpf, rate in points)
        print(f"{name}: AUP {aup(points, best):.0f}; at thresholds {[*sweeps[name]]}, {listed}")
    figure.write_html(page)
    for other in ("converted", "control"):
        change = aup_difference(sweeps["reinforced"], sweeps[other], tasks)
        print(f"AUP, reinforced against {other}: {change}", flush=True)


async def latency(policy: Policy, request: Request, sampling: Sampling) -> tuple[float, float]:
    """Milliseconds by the clock and of the processor, from reading the prompt to the last token."""
    wall, processor = time.perf_counter(), time.process_time()
    async for _ in policy.replies([request], sampling):
        pass
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - processor)


def show_latencies(blocks: Model, ordinary: Model, tasks: Sequence[Task]) -> None:
    """They take turns at each task, so that a busy moment slows them alike."""
    limit = blocks.config.rollout.max_tokens
    players = {"autoregressive": (ordinary.policy, Sampling(limit, 0.0))}
    for each in blocks.config.diffusion.sweep:
        players[f"threshold {each}"] = blocks.policy, Sampling(limit, 0.0, 1, {"threshold": each})
    times = defaultdict(list)
    for task in (tasks[0], *tasks):  # The first reply also merges the weights.
        request = Request(first_conversation(task, 1), seed=0)
        for name, (policy, sampling) in players.items():
            times[name].append(wait_for(latency(policy, request, sampling)))
    for index, unit in enumerate(("by the clock", "of the processor")):
        baseline = [each[index] for each in times["autoregressive"][1:]]
        print(f"One request, in ms {unit}: autoregressive {statistics.fmean(baseline):.0f}")
        for name in list(players)[1:]:
            changes = [a[index] - b for a, b in zip(times[name][1:], baseline, strict=True)]
            low, high = mean_interval(changes, [task.cluster for task in tasks])
            print(f"  {name}: {statistics.fmean(changes):+.0f} ({low:+.0f} to {high:+.0f})")


def solved(attempts: Sequence[Attempt]) -> int:
    return sum(each.solved for each in attempts)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--runs", type=Path, required=True, help="a folder for the four runs")
    parser.add_argument("--split", choices=("eval", "validation"), default="eval")
    parser.add_argument("--tasks", type=int, help="measure only a sample of this many")
    parser.add_argument("--timed-tasks", type=int, default=48)
    return parser.parse_args()


def main() -> None:
    options = read_options()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mendgym").setLevel(logging.INFO)
    folder, split = options.runs.resolve(), options.split
    models = {name: Model(run) for name, run in train(folder, options.overrides).items()}
    config, ordinary = models["reinforced"].config, models.pop("autoregressive")
    tasks, validation = (
        sample(pooled(load_sets(config.tasks.sets(each))), options.tasks)
        for each in (split, "validation")
    )
    thresholds = config.diffusion.sweep
    sweeps = {name: model.sweep(tasks, split, thresholds) for name, model in models.items()}
    show_curves(sweeps, tasks, folder / f"{split}.html")

    baseline = ordinary.attempts(tasks, split)
    needed = solved(ordinary.attempts(validation, "validation"))
    print(f"The autoregressive model solves {solved(baseline)} of {len(tasks)}.")
    for name in ("reinforced", "control"):
        print(f"Against it, {name}:")
        for threshold, attempts in sweeps[name].items():
            print(f"  threshold {threshold}: {CHANGE.format(**compare(baseline, attempts))}")
        tried = models[name].sweep(validation, "validation", thresholds)
        matching = (each for each, attempts in tried.items() if solved(attempts) >= needed)
        print(f"The lowest that is as accurate on validation: {min(matching, default='none')}")
        show_latencies(models[name], ordinary, sample(tasks, options.timed_tasks))


if __name__ == "__main__":
    main()
