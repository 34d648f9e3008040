"""Two real processes, against one."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file

import mendgym

FSDP = Path(__file__).parents[2] / "examples/accelerate/fsdp.yaml"
TRAIN_EACH = "import json, sys, mendgym\nfor run in json.loads(sys.argv[1]): mendgym.train(*run)"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def launch(*command):
    done = subprocess.run(
        [sys.executable, "-m", *command], capture_output=True, text=True, timeout=400, check=False
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return done.stdout


def assert_same(one, two):
    weights = [load_file(run / "model/adapter_model.safetensors") for run in (one, two)]
    torch.testing.assert_close(*weights, atol=2e-5, rtol=0)
    lines = [tiny.read_lines(run / "metrics.jsonl") for run in (one, two)]
    assert any(line["applied"] for line in lines[0])
    for alone, together in zip(*lines, strict=True):
        for name in (
            "episodes",
            "reward",
            "loss",
            "grad_norm",
            "kl",
            "value_loss",
            "trained_tokens",
        ):
            expected = pytest.approx(alone[name] or 0, rel=1e-3, abs=1e-5)
            assert (together[name] or 0) == expected, name


def test_two_ranks_match_one_with_uneven_groups_in_every_method(small_run, tmp_path):
    methods = {
        "critic": ["critic.enabled=true", "learn.guided=true", "learn.kl_weight=0.1"],
        "idle": ["rollout.tasks_per_step=1", "dynamic.enabled=true"],
        "selfplay": ["selfplay.enabled=true", "selfplay.breaker=scripted", "rollout.max_tokens=16"],
        "diffusion": ["diffusion.convert=true", "diffusion.block_size=4", "supervised.epochs=6"],
    }
    methods["selfplay"].append("learn.guided=true")
    methods["diffusion"].append("learn.guided=true")

    def runs(suffix):
        quick = ["run.steps=3", "learn.learning_rate=2e-4", "eval.limit=1"]
        return [["quickstart", small_run(n + suffix, *quick, *more)] for n, more in methods.items()]

    (script := tmp_path / "train.py").write_text(TRAIN_EACH)
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    launch("torch.distributed.run", "--nproc-per-node=2", *address, script, json.dumps(runs("-2")))
    for name, run in zip(methods, runs(""), strict=True):
        mendgym.train(*run)
        assert_same(tmp_path / name, tmp_path / f"{name}-2")


def test_fsdp_through_accelerate_matches_one_process(small_run, tmp_path):
    settings = ["run.steps=3", "learn.learning_rate=2e-4", "learn.kl_weight=0.1", "eval.limit=1"]
    launcher = [
        "accelerate.commands.launch",
        "--config_file",
        FSDP,
        "--main_process_port",
        free_port(),
    ]
    printed = launch(*launcher, "-m", "mendgym", "train", "--json", *small_run("two", *settings))
    assert json.loads(printed)["steps"] == 3
    assert "sharded: true" in (tmp_path / "two/config.yaml").read_text()
    mendgym.train(overrides=small_run("one", *settings))
    assert_same(tmp_path / "one", tmp_path / "two")


def test_a_dead_rank_ends_the_run_which_then_resumes_in_one_process(small_run, tmp_path):
    settings = small_run("run", "run.steps=9999", "run.checkpoint_seconds=0", "eval.limit=0")
    place = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    first, second = (
        subprocess.Popen(
            [sys.executable, "-m", "mendgym", "train", *settings],
            env=os.environ | place | {"RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    )
    try:
        while first.poll() is None and not any(tmp_path.glob("run/checkpoints/step-*")):
            time.sleep(0.05)
        second.kill()
        said = first.communicate(timeout=60)[1]
    finally:
        for process in (first, second):
            process.kill()
            process.communicate()
    assert first.returncode == 1
    assert "another process of the run has stopped" in said
    assert "Traceback" not in said
    steps = len(tiny.read_lines(tmp_path / "run/metrics.jsonl")) + 1
    assert mendgym.resume(tmp_path / "run", [f"run.steps={steps}"])["steps"] == steps
