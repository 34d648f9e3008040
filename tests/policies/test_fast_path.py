"""The prefix tree against the plain path, which is its oracle."""

import random
from unittest import mock

import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mendgym.core.blocking import wait_for
from mendgym.core.errors import InputError
from mendgym.core.policy import Finish, Request, Sampling, Turn
from mendgym.policies.local import decoding, logits, tree_engine
from mendgym.policies.local.drafting import Drafter
from mendgym.rollout.groups import first_conversation

PROMPTS = ["SELECT name FROM pets", "SELECT name FROM pts WHERE", "Name the pets.", "x"]

# Few distinct tokens, so that turns share prefixes, repeat, and extend one another.
token_runs = st.lists(st.integers(1, 3), min_size=1, max_size=8).map(tuple)
turns = st.builds(Turn, st.just(""), st.just(Finish.STOP), token_runs, token_runs)


@pytest.fixture(scope="module", params=["llama", "mistral", "qwen2", "qwen3"])
def both_paths(request, tokenizer, tmp_path_factory):
    model = tiny.build_model(tokenizer, request.param, sliding_window=None)
    folder = tiny.save(model, tokenizer, tmp_path_factory.mktemp(request.param))
    return tiny.policy_for(folder, "tree"), tiny.policy_for(folder, "plain")


def logprobs_and_gradient(policy, batch, temperature, budget):
    logprobs = torch.cat(tiny.scores_of(policy, batch, temperature, budget))
    weights = torch.linspace(-1, 2, len(logprobs))
    gradients = torch.autograd.grad(logprobs @ weights, list(policy.trainable_weights().values()))
    return logprobs, tiny.flat(gradients)


@settings(max_examples=20)
@given(st.lists(turns, min_size=1, max_size=8), st.floats(0.5, 1.5), st.integers(1, 80))
def test_both_paths_give_the_same_logprobs_and_gradients(both_paths, batch, temperature, budget):
    fast, plain = (logprobs_and_gradient(each, batch, temperature, budget) for each in both_paths)
    torch.testing.assert_close(fast, plain, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("temperature", [0.0, 0.3, 1.0])
def test_both_paths_sample_the_same_tokens(both_paths, temperature):
    fast, plain = (
        tiny.ask(each, PROMPTS, samples=4, temperature=temperature) for each in both_paths
    )
    assert [turn.sampled_ids for turn in fast] == [turn.sampled_ids for turn in plain]
    for ours, theirs in zip(fast, plain, strict=True):
        assert ours.logprobs == pytest.approx(theirs.logprobs, abs=1e-3)


def test_replies_do_not_depend_on_how_they_are_batched(random_model, monkeypatch):
    policy = tiny.policy_for(random_model)
    together = tiny.ask(policy, PROMPTS, samples=3)
    monkeypatch.setattr(tree_engine, "_WAVE_REPLIES", 2)
    monkeypatch.setattr(decoding, "_PASS_NODES", 5)
    apart = tiny.ask(policy, PROMPTS, samples=3)
    assert [turn.sampled_ids for turn in apart] == [turn.sampled_ids for turn in together]


@pytest.mark.parametrize("head_learns", [False, True])
def test_backward_never_holds_tokens_by_vocabulary(monkeypatch, head_learns):
    monkeypatch.setattr(logits, "CHUNK_ROWS", 4)
    torch.manual_seed(0)
    head = torch.nn.Linear(8, 1000).requires_grad_(head_learns)
    hidden = torch.randn(30, 8, requires_grad=True)
    nodes, tokens = torch.randint(30, (50,)).tolist(), torch.randint(1000, (50,)).tolist()
    kept = []

    def keep(tensor):
        kept.append(tensor.numel())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        chunked = logits.token_logprobs(head, hidden, nodes, tokens, 0.7)
    dense = (head(hidden) / 0.7).log_softmax(-1)[nodes, tokens]

    assert sum(kept) < 1000  # Less than a single row of logits.
    torch.testing.assert_close(chunked, dense)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sum(), hidden) for each in (chunked, dense))
    )


@pytest.mark.parametrize(
    ("architecture", "changes"), [("mistral", {"sliding_window": 4}), ("gpt2", {}), ("gemma2", {})]
)
def test_other_architectures_take_the_plain_path(architecture, changes, tokenizer, tmp_path):
    tiny.save(tiny.build_model(tokenizer, architecture, **changes), tokenizer, tmp_path)
    policy = tiny.policy_for(tmp_path)
    sampled = tiny.ask(policy, PROMPTS, samples=2)
    for turn, scores in zip(sampled, tiny.scores_of(policy, sampled), strict=True):
        assert scores.tolist() == pytest.approx(turn.logprobs, abs=1e-3)
    with pytest.raises(InputError, match="tree is not possible"):
        tiny.policy_for(tmp_path, "tree")


@pytest.mark.parametrize("path", ["tree", "plain"])
def test_bfloat16_samples_and_trains_with_a_float32_adapter(random_model, path):
    policy = tiny.policy_for(random_model, path, "bfloat16")
    sampled = tiny.ask(policy, PROMPTS, samples=2)
    logprobs, gradient = logprobs_and_gradient(policy, sampled, 1.0, 256)
    _, exact = logprobs_and_gradient(tiny.policy_for(random_model, path), sampled, 1.0, 256)
    assert logprobs.tolist() == pytest.approx([p for t in sampled for p in t.logprobs], abs=0.1)
    assert gradient.dtype == torch.float32
    assert torch.cosine_similarity(gradient, exact, dim=0) > 0.99


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from([0.0, 0.2, 1.0]), st.sampled_from([1.0, 0.8]))
def test_no_draft_right_or_wrong_changes_a_sample(both_paths, seed, temperature, top_p):
    fast, plain = both_paths
    asked = {"samples": 3, "temperature": temperature, "top_p": top_p, "max_tokens": 8}
    expected = tiny.ask(plain, PROMPTS[:2], **asked)
    randomness = random.Random(seed)

    def draft(_, reply, least_chance):
        turn = randomness.choice([each for each in expected if each.context_ids == reply.context])
        ahead = (*turn.sampled_ids[len(reply.tokens) :], *range(20))
        return [token if randomness.random() < 0.8 else 7 for token in ahead]

    with mock.patch.object(Drafter, "draft", draft):
        found = tiny.ask(fast, PROMPTS[:2], **asked)
    assert [turn.sampled_ids for turn in found] == [turn.sampled_ids for turn in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.logprobs == pytest.approx(theirs.logprobs, abs=1e-3)


def test_a_reply_that_copies_its_prompt_takes_few_passes(undecided_model, tasks):
    policy = tiny.policy_for(undecided_model, adapted=False)
    request = Request(first_conversation(tasks[3], 1), seed=0)
    with mock.patch.object(decoding, "hidden_states", wraps=decoding.hidden_states) as passes:
        (turn,) = wait_for(policy.reply([request], Sampling(20, temperature=0)))
    assert tasks[3].broken in turn.text
    assert passes.call_count < 0.7 * len(turn.sampled_ids)
