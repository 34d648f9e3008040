"""Times a GRPO step in mendgym and in TRL's GRPOTrainer, in turn, on the same work.

Each side runs in a process of its own: 4 tasks x 8 samples a step, at most 64 new tokens,
temperature 1, no KL term, LoRA of rank 16 on every linear layer, from the untrained model.
They take turns, a step each, on the same tasks. The last line is the median over the steps of TRL's
time over mendgym's. Run it on an idle machine.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Barrier, Semaphore
from typing import Any, get_args

import torch
from limits import Machine, Work

from mendgym.core.phases import Phase
from mendgym.core.task import Task
from mendgym.kinds.registry import kind_of, load_tasks
from mendgym.learn.collectors import EpisodeCollector
from mendgym.learn.group import Group
from mendgym.learn.learner import PolicyLearner
from mendgym.learn.loop import Stage
from mendgym.learn.settings import LearnSettings
from mendgym.learn.streams import TaskStream
from mendgym.policies.local.hardware import choose_dtype, keep_freed_memory
from mendgym.policies.local.loading import load_policy
from mendgym.policies.settings import ModelSettings
from mendgym.rollout.groups import first_conversation
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Limits, Position
from mendgym.runs.stage_log import StageLog

DATA = Path(os.environ.get("MENDGYM_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
ROLLOUT = RolloutSettings(tasks_per_step=4, group_size=8, max_tokens=64, temperature=1.0)
LEARNING_RATE = 3e-4


@dataclass
class Measurement:
    """Each list has a value for each step."""

    seconds: list[float] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    informative: list[int] = field(default_factory=list)
    peak_gb: float = 0.0
    phases: list[Mapping[str, float]] = field(default_factory=list)
    work: list[Work] = field(default_factory=list)
    adapter_weights: int = 0


@dataclass(frozen=True)
class Baton:
    """Only the side that holds it runs."""

    own: Semaphore
    other: Semaphore

    def hand_over(self) -> None:
        self.other.release()
        self.own.acquire()


def tie_breaker(sample: int, options: argparse.Namespace) -> float:
    """Added to the grader's reward. It differs within every group, so no group can be skipped."""
    return 0.0 if options.real_reward else 0.01 * sample


def stream(options: argparse.Namespace) -> TaskStream:
    return TaskStream(load_tasks(options.tasks), seed=0)


def run_mendgym(options: argparse.Namespace, scratch: Path, baton: Baton) -> Measurement:
    policy = load_policy(ModelSettings(name=options.model, device="cpu"), training_seed=0)
    episodes = EpisodeCollector(policy, stream(options), ROLLOUT, seed=0)
    measured = Measurement(
        adapter_weights=sum(map(torch.numel, policy.trainable_weights().values()))
    )

    class TieBreaking:
        def collect(self, position: Position) -> list[Group]:
            groups = episodes.collect(position)
            measured.work.append(Work.of([e.turns[0] for g in groups for e in g.trajectories]))
            return [
                Group(
                    [
                        replace(each, rewards={**each.rewards, "tie": tie_breaker(sample, options)})
                        for sample, each in enumerate(group.trajectories)
                    ]
                )
                for group in groups
            ]

    learner = PolicyLearner(policy, LearnSettings(learning_rate=LEARNING_RATE), ROLLOUT.temperature)
    stage = Stage(TieBreaking(), learner, StageLog(scratch), Limits(options.steps), float("inf"))
    started = time.perf_counter()

    def note(metrics: StepMetrics, _: float) -> None:
        nonlocal started
        measured.seconds.append(time.perf_counter() - started)
        measured.phases.append(metrics.phase_seconds)
        measured.tokens.append(metrics.sampled_tokens)
        measured.informative.append(metrics.informative_groups)
        baton.hand_over()
        started = time.perf_counter()

    stage.run(stage.restore(), note)
    return measured


def run_trl(options: argparse.Namespace, scratch: Path, baton: Baton) -> Measurement:
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
    from trl import GRPOConfig, GRPOTrainer

    keep_freed_memory()
    dtype = choose_dtype("auto", torch.device("cpu"))
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=dtype)
    tasks = stream(options).take(0, options.steps * ROLLOUT.tasks_per_step)
    frame = first_conversation(tasks[0], max_turns=1)
    # TRL takes no stop strings, so every token that holds one becomes an end token.
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    stops = [token for token, text in enumerate(texts) if any(s in text for s in frame.stop)]
    ends = model.generation_config.eos_token_id = [tokenizer.eos_token_id, *stops]
    measured, size = Measurement(), ROLLOUT.group_size

    def reward(completion_ids: list[list[int]], number: list[int], **_: Any) -> list[float]:
        rewards = []
        for index, (ids, task) in enumerate(zip(completion_ids, number, strict=True)):
            reply = frame.opening + tokenizer.decode(ids, skip_special_tokens=True)
            graded = ids[-1] in ends and kind_of(tasks[task]).grade(tasks[task], reply).solved
            rewards.append(graded + tie_breaker(index % size, options))
        groups = [rewards[start : start + size] for start in range(0, len(rewards), size)]
        measured.tokens.append(sum(map(len, completion_ids)))
        measured.informative.append(sum(len(set(group)) > 1 for group in groups))
        return rewards

    class Stopwatch(TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            self.started = time.perf_counter()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            measured.seconds.append(time.perf_counter() - self.started)
            baton.hand_over()

    config = GRPOConfig(
        output_dir=str(scratch),
        max_steps=options.steps,
        num_generations=size,
        max_completion_length=ROLLOUT.max_tokens,
        temperature=ROLLOUT.temperature,
        beta=0.0,
        learning_rate=LEARNING_RATE,
        lr_scheduler_type="constant",
        shuffle_dataset=False,
        per_device_train_batch_size=options.trl_micro_batch,
        gradient_accumulation_steps=ROLLOUT.tasks_per_step * size // options.trl_micro_batch,
        cache_implementation=options.trl_cache,
        gradient_checkpointing=False,
        disable_dropout=True,
        use_cpu=True,
        bf16=dtype == torch.bfloat16,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = [{"prompt": prompt(tokenizer, task), "number": n} for n, task in enumerate(tasks)]
    GRPOTrainer(
        model,
        reward_funcs=reward,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        peft_config=LoraConfig(
            r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"
        ),
        callbacks=[Stopwatch()],
    ).train()
    return measured


def prompt(tokenizer: Any, task: Task) -> str:
    conversation = first_conversation(task, max_turns=1)
    messages = [vars(message) for message in conversation.messages]
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    return f"{text}{conversation.opening}"


Side = Callable[[argparse.Namespace, Path, Baton], Measurement]
SIDES: dict[str, Side] = {"mendgym": run_mendgym, "trl": run_trl}


def measure(side: Side, options: argparse.Namespace, baton: Baton, ready: Barrier) -> Measurement:
    torch.set_num_threads(options.threads)
    ready.wait()  # Until then, the other side may be busy with its imports.
    baton.own.acquire()
    try:
        with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
            measured = side(options, Path(scratch), baton)
    finally:
        for _ in range(options.steps + 1):  # So that a failure here cannot leave the other waiting.
            baton.other.release()
    unit = 1 if sys.platform == "darwin" else 1024
    return replace(
        measured, peak_gb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    )


def take_turns(names: list[str], options: argparse.Namespace) -> dict[str, Measurement]:
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(len(names), spawn) as pool:
        turns = [manager.Semaphore(0) for _ in names]
        ready = manager.Barrier(len(names))
        runs = {
            name: pool.submit(measure, SIDES[name], options, Baton(turns[n], turns[n - 1]), ready)
            for n, name in enumerate(names)
        }
        turns[0].release()
        return {name: run.result() for name, run in runs.items()}


def report_phases(measured: Measurement, machine: Machine, model: str) -> None:
    speeds = (machine.flops / 1e9, machine.bytes_per_second / 1e9)
    print(
        "mendgym's mean seconds a step, and the limit at {:.0f} GFLOP/s and {:.1f} GB/s:".format(
            *speeds
        )
    )
    limits = [machine.limits(model, measured.adapter_weights, work) for work in measured.work]
    for name in get_args(Phase):
        taken = statistics.fmean(step.get(name, 0.0) for step in measured.phases)
        least = (
            f"{statistics.fmean(step[name] for step in limits):.2f}" if name in limits[0] else "-"
        )
        print(f"  {name:10}{taken:6.2f}{least:>8}")


def report(name: str, measured: Measurement) -> None:
    speed = sum(measured.tokens) / sum(measured.seconds)
    groups = len(measured.seconds) * ROLLOUT.tasks_per_step
    print(
        f"{name}: a median of {statistics.median(measured.seconds):.1f} s a step"
        f" ({', '.join(f'{seconds:.1f}' for seconds in measured.seconds)});"
        f" {sum(measured.tokens)} tokens, {speed:.0f} a second;"
        f" {sum(measured.informative)} of {groups} groups informative;"
        f" peak memory {measured.peak_gb:.1f} GB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=ModelSettings().name)
    parser.add_argument("--tasks", default=str(DATA / "spider_repair/train.jsonl"))
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--real-reward", action="store_true", help="let groups tie")
    parser.add_argument("--only", choices=SIDES)
    parser.add_argument("--trl-micro-batch", type=int, choices=[1, 2, 4, 8, 16, 32], default=2)
    parser.add_argument("--trl-cache", choices=["static"], help="default: a growing cache")
    options = parser.parse_args()
    if options.tasks == parser.get_default("tasks") and not Path(options.tasks).is_file():
        parser.error(f"{options.tasks} is missing; set MENDGYM_TEST_DATA, or try --tasks sql-train")

    dtype = choose_dtype("auto", torch.device("cpu"))
    print(f"{options.model}, {dtype}, {options.threads} threads, {options.steps} steps", flush=True)
    torch.set_num_threads(options.threads)
    machine = Machine.measured(dtype)
    sides = take_turns([options.only] if options.only else list(SIDES), options)
    for name, measured in sides.items():
        report(name, measured)
    if "mendgym" in sides:
        report_phases(sides["mendgym"], machine, options.model)
    if not options.only:
        pairs = zip(sides["trl"].seconds, sides["mendgym"].seconds, strict=True)
        ratios = [theirs / ours for theirs, ours in pairs]
        print(f"ratios by step: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
        print(f"ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
