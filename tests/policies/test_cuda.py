import pytest
import tiny
import torch
from programs import DOUBLE

import mendgym
from mendgym.core.task_file import write_tasks

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def test_the_tree_on_a_gpu_matches_the_plain_path_on_the_processor(random_model):
    fast = tiny.policy_for(random_model, "tree", device="cuda")
    plain = tiny.policy_for(random_model, "plain")
    turns = tiny.ask(fast, ["Name the pets.", "Name the top age."], samples=4)
    sampled = torch.tensor([logprob for turn in turns for logprob in turn.logprobs])
    gradients = []
    for policy in (fast, plain):
        scores = torch.cat(tiny.scores_of(policy, turns))
        torch.testing.assert_close(scores.detach().cpu(), sampled, atol=1e-4, rtol=0)
        scores.sum().backward()
        gradients.append(tiny.flat(w.grad.cpu() for w in policy.trainable_weights().values()))
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("path", ["tree", "plain"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_model_learns_and_resumes_on_a_gpu(small_run, tmp_path, path, precision):
    settings = ("model.device=cuda", f"model.precision={precision}", f"model.path={path}")
    first = mendgym.train(
        overrides=small_run("run", "run.steps=5", "rollout.group_size=8", *settings)
    )
    summary = mendgym.resume(tmp_path / "run", ["run.steps=30"])
    assert summary["after"]["solved"] > first["before"]["solved"]
    lines = tiny.read_lines(tmp_path / "run" / "metrics.jsonl")
    assert max(line["sampler_gap"] for line in lines) < (1e-4 if precision == "float32" else 0.05)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("critic", "critic.layers=1 learn.kl_weight=0.05 learn.guided=true replay.enabled=true"),
        ("diffusion", "diffusion.block_size=4 supervised.epochs=5 tasks.renamed_copies=0"),
        ("quickstart", "model.tuning=full"),
        ("quickstart", "selfplay.enabled=true selfplay.breaker=scripted"),
    ],
)
def test_each_method_steps_and_resumes_on_a_gpu(small_run, tmp_path, recipe, settings):
    mendgym.train(recipe, small_run("run", "model.device=cuda", "run.steps=2", *settings.split()))
    assert mendgym.resume(tmp_path / "run", ["run.steps=4"])["steps"] == 4
    lines = tiny.read_lines(tmp_path / "run" / "metrics.jsonl")
    assert all(line["finite"] and (line["sampler_gap"] or 0) < 1e-4 for line in lines)
    assert any(line["applied"] for line in lines)


def test_python_is_taught_on_a_gpu_and_graded_in_the_sandbox(small_run, tmp_path):
    write_tasks(path := tmp_path / "double.jsonl", [DOUBLE])
    settings = (f"tasks.train={path}", f"tasks.eval={path}", "rollout.max_tokens=60")
    settings += ("model.device=cuda", "run.steps=200", "learn.learning_rate=1e-2")
    assert mendgym.sft(overrides=small_run("run", *settings))["after"]["solved"] == 1
