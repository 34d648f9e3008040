import sys

import pytest
import tiny
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mendgym
from mendgym import InputError


def test_tensorboard_has_each_step_once_across_a_resume(small_run, tmp_path):
    settings = ("run.trackers=tensorboard", "run.checkpoint_seconds=0", "run.keep_checkpoints=2")
    mendgym.train(overrides=small_run("run", "run.steps=3", *settings))
    (tmp_path / "run/checkpoints/step-000003").rename(tmp_path / "lost")
    mendgym.resume(tmp_path / "run", ["run.steps=4"])

    events = EventAccumulator(str(tmp_path / "run/tensorboard/reinforcement")).Reload()
    expected = tiny.read_lines(tmp_path / "run/metrics.jsonl")
    assert [(event.step, event.value) for event in events.Scalars("rewards/correct")] == [
        (line["step"], pytest.approx(line["reward"])) for line in expected
    ]


def test_weights_and_biases_records_a_run_offline(small_run, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for place in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{place}_DIR", str(tmp_path / place))
    import wandb

    try:
        mendgym.train(overrides=small_run("run", "run.steps=2", "run.trackers=wandb"))
    finally:
        wandb.teardown()
    (log,) = (tmp_path / "run/wandb").glob("offline-run-*/run-*.wandb")
    recorded = log.read_bytes()
    assert b"group_size" in recorded
    for line in tiny.read_lines(tmp_path / "run/metrics.jsonl"):
        assert repr(line["grad_norm"]).encode() in recorded


def test_a_tracker_that_is_not_installed_is_refused_at_the_start(small_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(InputError, match=r"mendgym\[tensorboard\]"):
        mendgym.train(overrides=small_run("run", "run.trackers=tensorboard"))
    assert not (tmp_path / "run").exists()
