"""Conversations with tools, under chat templates that have a form for calls and that have none."""

import copy
from pathlib import Path

import pytest
import tiny
import trl
from fastapi.responses import JSONResponse
from model_server import model_server

from mendgym.core.environment import Observation
from mendgym.core.policy import Conversation, Finish, Request, Sampling
from mendgym.core.tool_calls import read_call
from mendgym.core.tools import Tool
from mendgym.policies.local.chat import ChatCodec
from mendgym.policies.remote.served import ServedPolicy
from mendgym.policies.settings import ServedSettings


def look(path: str, line: int):
    """Show a file."""


TOOLS = (Tool.of(look),)
CALL = 'look("a.py", 3)'


def conversation(calls):
    talk = Conversation.starting_with(Observation("THE TASK", "Be brief.", tools=TOOLS))
    for number in range(calls):
        talk = talk.continued(CALL, Observation(f"result {number}."))
    return talk


def test_a_template_without_tools_gets_them_as_text(tokenizer):
    text = tokenizer.decode(ChatCodec(tokenizer, []).context(conversation(1)))
    assert "look(path, line): Show a file." in text
    assert f"{CALL}<|end|>\n<|start|>user\nresult 0." in text


@pytest.mark.parametrize(
    ("family", "end", "mark"),
    [
        ("qwen2_5", "<|im_end|>", "<tool_response>"),
        ("qwen3", "<|im_end|>", "<tool_response>"),
        ("qwen3_5_nothink", "<|im_end|>", "<function=look>"),
        ("llama3_1", "<|eot_id|>", "ipython"),
        ("gemma4", "<|tool_response>", "call:look{"),
    ],
)
def test_a_published_template_writes_calls_in_its_own_form(tokenizer, family, end, mark):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.add_special_tokens({"eos_token": end, "bos_token": "<s>"})
    tokenizer.chat_template = (
        Path(trl.__file__).parent / f"chat_templates/{family}.jinja"
    ).read_text()
    codec = ChatCodec(tokenizer, [tokenizer.eos_token_id])
    context = tokenizer.decode(codec.context(conversation(1)))
    assert mark in context
    assert "result 0." in context
    assert CALL not in context
    for talk in (conversation(0), conversation(1)):
        taught = codec.reply_text(talk, codec.reply_ids(talk, CALL))
        assert CALL not in taught
        assert read_call(taught, TOOLS).arguments == {"path": "a.py", "line": 3}


@pytest.mark.parametrize("path", ["tree", "plain"])
def test_a_long_episode_forgets_its_oldest_calls_and_is_scored_as_it_was_sampled(
    random_model, tokenizer, path
):
    policy = tiny.policy_for(random_model, path, context_size=300)
    (turn,) = tiny.turns_for(policy, [Request(conversation(30), 0)], Sampling(12))
    seen = tokenizer.decode(turn.context_ids)
    assert 250 < len(turn.context_ids) <= 288
    assert "THE TASK" in seen
    assert "result 29." in seen
    assert "result 0." not in seen
    assert tiny.scores_of(policy, [turn])[0].tolist() == pytest.approx(turn.logprobs, abs=1e-4)


@pytest.mark.parametrize("api", ["ollama", "openai"])
def test_a_served_model_forgets_on_overflow_and_may_refuse_tools(api):
    with model_server(api) as server:
        server.answer = lambda _: CALL
        server.faults = [JSONResponse({"error": "smol does not support tools"}, 400), "overflow"]
        policy = ServedPolicy(server.model, ServedSettings(base_url=server.url))
        (turn,) = tiny.turns_for(policy, [Request(conversation(2), 0)], Sampling(50))
    assert (turn.text, turn.finish) == (CALL, Finish.STOP)
    shapes = [("tools" in each, len(each["messages"])) for each in server.requests]
    assert shapes == [(True, 6), (False, 6), (False, 4)]


def test_a_servers_structured_call_becomes_the_reply():
    function = {"name": "look", "arguments": '{"path": "a.py", "line": 3}'}
    message = {"content": None, "tool_calls": [{"function": function}]}
    with model_server("openai") as server:
        server.faults = [JSONResponse({"choices": [{"message": message}]})]
        policy = ServedPolicy(server.model, ServedSettings(base_url=server.url))
        (turn,) = tiny.turns_for(policy, [Request(conversation(0), 0)], Sampling(50))
    assert read_call(turn.text, TOOLS).arguments == {"path": "a.py", "line": 3}
