import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Outcome
from mendgym.core.grade import Verdict
from mendgym.kinds.sql.actions import Action, ActionType, parse_action
from mendgym.kinds.sql.kind import SqlKind
from mendgym.kinds.sql.prompt import describe_task
from mendgym.kinds.sql.task import SqlTask

TASK = SqlTask(
    id="t",
    statement="Name the pets over 5.",
    broken="SELECT name FROM pts WHERE age > 5",
    reference="SELECT name FROM pets WHERE 5 < age",
    schema="""
        CREATE TABLE owners (id INTEGER PRIMARY KEY, town TEXT);
        CREATE TABLE pets (name TEXT, age INTEGER, owner INTEGER REFERENCES owners (id));
        CREATE TABLE "price list" (item TEXT, "unit cost" REAL);
        INSERT INTO owners VALUES (1, 'Ely');
        INSERT INTO pets VALUES ('Rex', 3, 1), ('Tom', 9, 1), ('Kit', 1, 1), ('Bo', 7, 1);
    """,
)
FIXED = "SELECT name FROM pets WHERE age > 5"


def responses(replies, max_turns):
    environment = SqlKind().environment(TASK, max_turns)
    return [wait_for(environment.start()), *(wait_for(environment.step(each)) for each in replies)]


def test_the_prompt_has_the_question_schema_query_and_error():
    prompt = describe_task(TASK)
    for part in (TASK.statement, "pets(name, age, owner)", TASK.broken, "no such table: pts"):
        assert part in prompt
    assert "owners" not in prompt


def test_the_prompt_does_not_depend_on_the_reference():
    other = TASK.model_copy(update={"reference": "SELECT town FROM owners"})
    assert describe_task(other) == describe_task(TASK)


@pytest.mark.parametrize(
    ("broken", "shown"),
    [
        ("SELECT name FROM pets WHERE age < 5", "Result: ('Rex') and 1 more"),
        ("SELECT name FROM pets WHERE age < 0", "Result: no rows"),
        ("SELECT town FROM pets", "owners(id, town)"),
        ("SELECT", '"price list"(item, "unit cost")'),
    ],
)
def test_the_prompt_shows_what_the_repair_needs(broken, shown):
    assert shown in describe_task(TASK.model_copy(update={"broken": broken}))


@pytest.mark.parametrize(
    ("reply", "reward"),
    [(f"```sql\n{FIXED}\n```", 1), (TASK.broken, 0), ("SELECT count(*) FROM pets", 0), ("", 0)],
)
def test_one_reply_earns_all_or_nothing(reply, reward):
    _, outcome = responses([reply], max_turns=1)
    assert outcome.rewards == {"correct": reward}


def test_the_five_actions():
    wrong = "```sql\nSELECT name FROM pets WHERE age < 2\n```"
    replies = ["inspect_schema", "inspect_sample PETS", wrong, "inspect_error", "reset_query"]
    replies += ["inspect_error", f"submit_query {FIXED}"]
    *seen, outcome = responses(replies, max_turns=10)
    _, schema, sample, submitted, current, reset, original = (each.text for each in seen)
    assert "age INTEGER" in schema
    assert "owner -> owners(id)" in schema
    assert "('Kit', 1, 1)" in sample
    assert "Bo" not in sample
    assert "('Kit')" in submitted
    assert "('Kit')" in current
    assert TASK.broken in reset
    assert "no such table: pts" in original
    assert outcome.rewards == {"correct": 1, "promptness": pytest.approx(0.06)}
    assert not any(TASK.reference in each.text for each in seen)


def test_a_bad_action_gets_a_readable_answer_and_costs_a_turn():
    _, prose, table, outcome = responses(["Hmm.", "inspect_sample x; DROP", "{"], max_turns=3)
    assert "not an action" in prose.text
    assert "owners, pets, price list" in table.text
    assert outcome.grade.verdict is Verdict.UNPARSABLE


def test_running_out_of_turns_earns_nothing():
    *_, outcome = responses(["inspect_error", "inspect_schema"], max_turns=2)
    assert isinstance(outcome, Outcome)
    assert outcome.out_of_turns
    assert sum(outcome.rewards.values()) == 0


@pytest.mark.parametrize("max_turns", [1, 3])
def test_the_reference_reply_solves_either_mode(max_turns):
    assert responses([SqlKind().reference_reply(TASK)], max_turns)[-1].grade.solved


@pytest.mark.parametrize(
    "reply",
    [
        "inspect_sample pets",
        "inspect_sample('pets')",
        "`inspect_sample pets;`",
        "```\ninspect_sample: pets\n```",
        json.dumps({"action_type": "inspect_sample", "table_name": "pets"}),
    ],
)
def test_spellings_of_an_action(reply):
    assert parse_action(reply) == Action(ActionType.INSPECT_SAMPLE, "pets")


def test_a_query_is_told_from_prose():
    assert parse_action("submit_query(SELECT (1))") == Action(ActionType.SUBMIT_QUERY, "SELECT (1)")
    assert parse_action("<think>x</think>I am not sure") is None


def test_a_task_that_an_empty_query_solves_is_unsound():
    hopeless = TASK.model_copy(update={"reference": "SELECT name FROM pets WHERE age <> age"})
    assert "never returns rows" in SqlKind().flaw(hopeless)


def test_a_heavy_reference_is_sound():
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)"
    heavy = TASK.model_copy(update={"reference": f"{numbers} SELECT count(*) FROM n, pets"})
    assert SqlKind().flaw(heavy) is None


@given(st.lists(st.sampled_from([*ActionType, "{", '"', "```", "\n", "SELECT"]) | st.text()))
def test_no_reply_breaks_the_debugging_loop(parts):
    assert "Turns left: 1" in responses([" ".join(parts)], max_turns=2)[-1].text


def test_every_action_can_follow_the_opening_and_a_rejection_asks_for_another_query():
    first, *_ = responses([], max_turns=3)
    replies = [f"{first.opening}{action}\n```" for action in ("inspect_schema", TASK.broken)]
    _, inspected, rejected = responses(replies, max_turns=3)
    assert "age INTEGER" in inspected.text
    assert inspected.opening == first.opening != rejected.opening
    assert "no such table: pts" in rejected.text
    assert rejected.text.endswith(f"a different query for: {TASK.statement}")
