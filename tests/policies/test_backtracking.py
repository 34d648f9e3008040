"""Greedy decoding that passes over futile replies."""

from dataclasses import replace

import pytest
import tiny

from mendgym.core.policy import Finish, Sampling
from mendgym.policies.local.reply_cache import with_reply_cache

GREEDY = Sampling(12, 0.0)
REPLIES = {"keep the yak": 5, "keep the owl": 3, "keep it": 2, "sell the owl": 1}


@pytest.fixture(scope="module", params=["tree", "plain"])
def policy(request, model):
    return tiny.policy_for(model, request.param, adapted=False)


@pytest.fixture(scope="module")
def model(tokenizer, tmp_path_factory):
    (request,) = tiny.requests_for(["one"])
    lessons = [(request.conversation, text) for text, n in REPLIES.items() for _ in range(n)]
    taught = tiny.teach(tiny.build_model(tokenizer), tokenizer, lessons)
    return tiny.save(taught, tokenizer, tmp_path_factory.mktemp("undecided"))


def replies(policy, tests, sampling=GREEDY):
    (request,) = tiny.requests_for(["one"])
    return tiny.turns_for(policy, [replace(request, is_futile=each) for each in tests], sampling)


def test_each_request_gets_the_likeliest_reply_that_is_not_futile(policy):
    turns = replies(policy, [list(REPLIES)[:n].__contains__ for n in range(len(REPLIES))])
    assert [(turn.text, turn.finish) for turn in turns] == [(t, Finish.STOP) for t in REPLIES]
    for turn, scores in zip(turns, tiny.scores_of(policy, turns), strict=True):
        assert scores.tolist() == pytest.approx(turn.logprobs, abs=1e-4)


def test_the_first_reply_stands_if_all_are_futile(policy):
    hopeless, ordinary = replies(policy, [lambda _: True, lambda _: False])
    assert hopeless == ordinary


def test_sampling_is_not_affected(policy):
    sampling = Sampling(12, 1.0)
    (ordinary,) = replies(policy, [lambda _: False], sampling)
    assert replies(policy, [ordinary.text.__eq__], sampling) == [ordinary]


def test_a_cached_reply_serves_only_while_the_same_replies_are_futile(policy, caplog):
    caplog.set_level("INFO", "mendgym")
    texts = list(REPLIES)
    for futile, is_cached in [(1, False), (1, True), (0, False), (2, False)]:
        caplog.clear()
        (turn,) = replies(with_reply_cache(policy), [texts[:futile].__contains__])
        assert (turn.text, "from the cache" in caplog.text) == (texts[futile], is_cached)
