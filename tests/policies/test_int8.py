"""The int8 sampler against the trainer, and against itself under any schedule."""

import inspect
import math
import os
import subprocess
import sys
from dataclasses import replace
from random import Random
from unittest import mock

import pytest
import tiny
import torch
import yaml
from draws import could_draw
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model

import mendgym
from mendgym.core.environment import Observation
from mendgym.core.policy import Request, Sampling
from mendgym.policies.local.sampling import choice
from mendgym.policies.local.sampling.sampler import PendingReply
from mendgym.policies.local.scoring.int8 import Int8Projections
from mendgym.policies.local.scoring.projections import Projections

pytestmark = pytest.mark.skipif(
    not torch.cpu.get_capabilities().get("avx2"), reason="the kernels need AVX2"
)

PROMPTS = ["SELECT name FROM pets", "SELECT name FROM pts WHERE " * 4, "x"]
WIDTHS = {"hidden_size": 192, "intermediate_size": 320, "head_dim": 32, "num_attention_heads": 6}


def wide_model(tokenizer, architecture="llama", **changes):
    """Its biases and norms are random too, so that ignoring one would show."""
    changes |= {"sliding_window": None, "initializer_range": 0.05}
    model = tiny.build_model(tokenizer, architecture, **WIDTHS, **changes)
    for weight in (each for each in model.parameters() if each.ndim == 1):
        weight.data += 0.3 * torch.randn_like(weight)
    return model


@pytest.fixture(scope="module")
def folder(tokenizer, tmp_path_factory):
    return tiny.save(wide_model(tokenizer), tokenizer, tmp_path_factory.mktemp("wide"))


@pytest.fixture(scope="module")
def policy(folder):
    return tiny.policy_for(folder, int8=True)


def gap(sampler, trainer, **sampling):
    turns = tiny.ask(sampler, PROMPTS, samples=4, temperature=0.8, **sampling)
    scores = tiny.flat(tiny.scores_of(trainer, turns, 0.8))
    return (scores - torch.tensor([p for turn in turns for p in turn.logprobs])).abs().mean()


@pytest.mark.parametrize(
    ("architecture", "changes", "options"),
    [
        ("llama", {"mlp_bias": True, "attention_bias": True}, {}),
        ("llama", {"tie_word_embeddings": True}, {"precision": "bfloat16"}),
        ("llama", {}, {"tuning": "qlora"}),
        ("mistral", {"num_key_value_heads": 6}, {}),
        ("qwen2", {"num_key_value_heads": 1}, {}),
        ("qwen3", {}, {}),
    ],
)
def test_the_gap_to_the_trainer_is_small(tokenizer, tmp_path, architecture, changes, options):
    tiny.save(wide_model(tokenizer, architecture, **changes), tokenizer, tmp_path)
    policy = tiny.policy_for(tmp_path, int8=True, **options)
    oracle = tiny.policy_for(tmp_path, "plain", **options)
    assert 1e-3 < gap(policy, oracle) < 0.04
    assert 1e-3 < gap(policy, oracle, top_p=0.7) < 0.04

    for weight in policy.trainable_weights().values():
        weight.data.neg_().mul_(1.5)
    policy.weights_changed(1)
    assert gap(policy, policy) < 0.05 < gap(policy, oracle)


@pytest.mark.parametrize("architecture", ["qwen2", "qwen3"])
def test_training_in_int8_stays_close_to_the_oracle(tokenizer, tmp_path, architecture):
    tiny.save(wide_model(tokenizer, architecture, num_key_value_heads=2), tokenizer, tmp_path)
    policy, oracle = tiny.policy_for(tmp_path, int8=True), tiny.policy_for(tmp_path, "plain")
    turns = tiny.ask(policy, PROMPTS, samples=2)
    scores = [torch.cat(tiny.scores_of(each, turns)) for each in (policy, oracle)]
    gradients = [
        tiny.flat(torch.autograd.grad(found.sum(), list(each.trainable_weights().values())))
        for found, each in zip(scores, (policy, oracle), strict=True)
    ]
    assert 1e-3 < torch.sub(*scores).abs().mean() < 0.03
    assert torch.dist(*gradients) < 0.05 * gradients[1].norm()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_training_products_are_added_in_the_models_precision(dtype):
    torch.manual_seed(0)
    layer = torch.nn.Linear(128, 192, bias=False, dtype=dtype).requires_grad_(False)
    narrow, wide = (torch.randn(401, width, dtype=dtype) for width in (128, 192))
    found = []
    for projections in (Projections(layer), Int8Projections(layer)):
        projections.add_outputs(narrow, [outputs := wide.clone()])
        projections.add_gradient([wide], d_inputs := narrow.clone())
        found.append(torch.cat([outputs, d_inputs], dim=1).float())
    assert 0 < torch.dist(*found) < 0.01 * found[0].norm()


@settings(max_examples=10)
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 200), st.sampled_from([0.0, 0.4]))
def test_a_sample_is_the_same_bit_for_bit_in_any_batch(policy, groups, nodes, spare, temperature):
    requests, sampling = tiny.requests_for(PROMPTS, 6), Sampling(20, temperature)
    runner = policy._sampler._runner
    sizes = replace(runner.sizes, groups=groups, pass_nodes=nodes, spare_nodes=spare)
    with mock.patch.object(runner, "sizes", sizes):
        together = tiny.turns_for(policy, requests, sampling)
    for index in (0, 8, 17):
        assert tiny.turns_for(policy, [requests[index]], sampling) == [together[index]]


def test_a_diffusion_model_runs_on_the_same_kernels(tokenizer, tmp_path):
    tiny.save(wide_model(tokenizer, num_key_value_heads=2), tokenizer, tmp_path)
    blocks = {"convert": True, "block_size": 8, "steps_per_block": 3}
    policy = tiny.policy_for(tmp_path, int8=True, diffusion=blocks)
    oracle = tiny.policy_for(tmp_path, exact=True, diffusion=blocks)
    assert 1e-3 < gap(policy, oracle, max_tokens=20) < 0.04
    assert 1e-3 < gap(oracle, policy, max_tokens=20) < 0.04
    assert policy.token_by_token().samples_in_int8
    assert policy.decoding({}) != oracle.decoding({})

    requests, sampling = tiny.requests_for(PROMPTS, 2), Sampling(20, 0.4)
    together = tiny.turns_for(policy, requests, sampling)
    assert [tiny.turns_for(policy, [each], sampling)[0] for each in requests] == together


def test_a_sample_is_the_same_on_any_number_of_threads(policy):
    alone = tiny.ask(policy, PROMPTS[:1], samples=3, max_tokens=3)
    torch.set_num_threads(3)
    try:
        assert tiny.ask(policy, PROMPTS[:1], samples=3, max_tokens=3) == alone
    finally:
        torch.set_num_threads(1)


def test_a_later_turn_is_the_same_from_the_cache_as_afresh(policy):
    (first,) = tiny.requests_for(PROMPTS[1:2])
    second = [Request(first.conversation.continued("SELECT", Observation("Again.")), 1)]
    tiny.turns_for(policy, [first], Sampling(3))
    cached = tiny.turns_for(policy, second, Sampling(9))
    policy.weights_changed(0)
    assert tiny.turns_for(policy, second, Sampling(9)) == cached


@pytest.mark.parametrize("temperature", [0, 0.3, 1.0])
def test_its_draw_is_the_plain_one(policy, temperature):
    logits = 4 * torch.randn(3, 160, generator=torch.Generator().manual_seed(0))
    logits[:, :20] = logits[:, 150:] = -math.inf
    replies = [PendingReply((), Random(seed), 1, bool) for seed in range(90)]
    rows, sampling = [0, 2, 2] * 30, Sampling(1, temperature)
    policy._sampler._runner.draw(replies, logits, rows, sampling)
    expected = (logits / (temperature or 1)).log_softmax(-1).numpy()
    for seed, (reply, row) in enumerate(zip(replies, rows, strict=True)):
        assert could_draw(reply.tokens[0], logits[row], Random(seed), sampling)
        assert reply.logprobs == pytest.approx([expected[row, reply.tokens[0]]], abs=1e-4)


def test_weights_that_are_not_finite_stop_the_sampler(folder):
    policy = tiny.policy_for(folder, int8=True)
    next(iter(policy.trainable_weights().values())).data[0, 0] = math.nan
    with pytest.raises(mendgym.InfrastructureError, match="not finite"):
        tiny.ask(policy, ["x"])


def product(layer, rows):
    from mendgym.policies.local.int8.linear import Int8Linear, Rows

    outputs = torch.empty(len(rows), layer.out_features)
    Int8Linear([layer])(Rows(rows.numpy()), outputs.numpy())
    return outputs


PRODUCT_OF_FILE = f"""
import sys, torch
{inspect.getsource(product)}
torch.save(product(*torch.load(sys.argv[1], weights_only=False)), sys.argv[1])
"""


def test_no_instruction_set_saturates(tmp_path, monkeypatch):
    from mendgym.policies.local.int8 import linear

    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(192, 64, bias=False), torch.randn(41, 192)
    # The rotation spreads a lone value evenly, so these rows round to the extremes throughout.
    rows[0] = layer.weight.data[0] = (torch.arange(192) % 64 == 0).float()
    rows[1] = -rows[0]
    found = product(layer, rows)
    torch.testing.assert_close(found, layer(rows), atol=0.05, rtol=0)

    monkeypatch.setattr(linear, "USES_AMX", False)
    assert torch.equal(product(layer, rows), found)

    torch.save((layer, rows), path := tmp_path / "product.pt")
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c"}
    subprocess.run(
        [sys.executable, "-c", PRODUCT_OF_FILE, path], env=os.environ | older, check=True
    )
    torch.testing.assert_close(torch.load(path), layer(rows), atol=0.05, rtol=0)


def test_what_the_kernels_cannot_run_is_sampled_exactly(
    folder, random_model, tokenizer, tmp_path, caplog
):
    model = wide_model(tokenizer)
    model.name_or_path = str(folder)
    get_peft_model(model, LoraConfig(use_dora=True)).save_pretrained(tmp_path)
    for model, path, words in [
        (random_model, "tree", "multiples of 64"),
        (folder, "plain", "prefix tree"),
        (tmp_path, "tree", "ordinary LoRA"),
    ]:
        policy = tiny.policy_for(model, path, int8=True)
        assert words in caplog.text
        assert gap(policy, policy) < 1e-4
    assert not tiny.policy_for(folder, int8=True, exact=True).samples_in_int8


def test_a_run_keeps_its_measured_choice_and_resumes_exactly(
    folder, small_run, tmp_path, monkeypatch
):
    assert isinstance(choice._int8_is_quicker(torch.float32), bool)
    monkeypatch.setattr(choice, "_LEAST_WEIGHTS", 0)
    monkeypatch.setattr(choice, "_int8_is_quicker", lambda _: True)
    more = [f"model.name={folder}", "learn.guided=true", "learn.kl_weight=0.1", "eval.limit=1"]
    mendgym.train(overrides=small_run("whole", "run.steps=3", *more))
    mendgym.train(overrides=small_run("pieces", "run.steps=1", *more))
    monkeypatch.setattr(choice, "_int8_is_quicker", lambda _: False)
    mendgym.resume(tmp_path / "pieces", ["run.steps=3"])
    assert tiny.outcome(tmp_path / "whole") == tiny.outcome(tmp_path / "pieces")
    steps = tiny.read_lines(tmp_path / "whole/metrics.jsonl")
    assert all(step["applied"] and 1e-3 < step["sampler_gap"] < 0.04 for step in steps)

    # A run from before these settings was exact, and stays so.
    config = yaml.safe_load((path := tmp_path / "whole/config.yaml").read_text())
    assert (config["model"].pop("int8"), config["model"].pop("exact")) == (True, False)
    path.write_text(yaml.safe_dump(config))
    monkeypatch.setattr(choice, "_int8_is_quicker", lambda _: True)
    mendgym.resume(tmp_path / "whole", ["run.steps=4"])
    assert tiny.read_lines(tmp_path / "whole/metrics.jsonl")[-1]["sampler_gap"] < 1e-4
