import json

import pytest
from model_server import model_server
from repositories import FILES, diff, line, mended, play, task
from tiny import write_lines

import mendgym
from mendgym.core.environment import Outcome
from mendgym.core.tools import plain_call
from mendgym.kinds.registry import kind_of, load_tasks

RUN = "execute_tests()"
MEND = [
    plain_call("replace_all_in_file", path, r"itsdangerous(\.json)?", "json") for path in mended()
]


def said(*replies, **fields):
    return [each.text for each in play(task(**fields), *replies)[0][1:]]


def test_a_reset_shows_the_failure_and_offers_ten_tools():
    (first,), _ = play(task())
    assert "shop/cart.py:5: return itsdangerous.json.dumps(x)\n" in first.text
    assert "1 of 3 required tests pass." in first.text
    assert len(first.tools) == 10


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ("list_dir()", "shop/\ntests/\nsetup.cfg"),
        ('list_dir("/work/tests/")', "__init__.py\ntest_shop.py"),
        ('search_dir("itsd")', "shop/cart.py: 2 matching\nshop/till.py: 2 matching"),
        ('search_file("^def", "shop/tax.py")', "1: def net(price):"),
        ('view_file("./shop/tax.py", 2)', "1: def net(price):\n2:     return price - 1"),
        ('edit_file("shop/tax.py", 2, 2, " a\\n b")', "1: def net(price):\n2:  a\n3:  b"),
        ('edit_file("shop/tax.py", 1, 2, "")', "(empty)"),
        ('replace_all_in_file("shop/tax.py", "(pr)ice", "\\\\1")', "Replaced 2 in shop/tax.py."),
        ('search_last_log("passed")', "7: 2 failed, 1 passed"),
        ("view_last_log(99)", "Error: there is no line 99; the last is 7."),
        ("revert_last()", "Error: there is no edit to undo."),
        (
            'edit_file("shop/tax.py", 2, 1, "")',
            "Error: give a start and then an end, within lines 1 to 2.",
        ),
    ],
)
def test_each_tool(call, output):
    assert said(call) == [output]


def test_output_is_bounded():
    long = {"shop/long.py": "x = 1\n" * 500, "shop/wide.py": ("y" * 9000 + "\n") * 99}
    calls = ['view_file("shop/long.py", 200)', 'search_file("x", "shop/long.py")']
    view, search, wide = said(*calls, 'view_file("shop/wide.py", 50)', files=FILES | long)
    assert view.startswith("(149 lines above)\n150: x")
    assert view.endswith("250: x = 1\n(250 lines below)")
    assert "narrower" in search
    assert len(wide) < 8100


def test_five_edits_can_be_undone():
    edits = [plain_call("edit_file", "shop/tax.py", 1, 1, f"# {n}") for n in range(6)]
    *_, refused, view = said(*edits, *["revert_last()"] * 6, 'view_file("shop/tax.py")')
    assert "no edit to undo" in refused
    assert view.startswith("1: # 0")


def test_bad_patterns_and_forbidden_edits_are_explained():
    files = FILES | {"a.py": "a" * 64 + "!"}
    calls = ['search_dir("(")', 'search_dir("(a+)+$")', 'edit_file("tests/test_shop.py", 1, 9, "")']
    invalid, endless, refused = said(*calls, files=files)
    assert "not a valid regular expression" in invalid
    assert "takes too long" in endless
    assert "belongs to the tests" in refused


def test_malformed_calls_are_explained_and_counted():
    replies = [
        '{"name": "view_file", "arguments": {"file_pa',
        "I give up",
        "view_fil()",
        "view_file()",
    ]
    responses, environment = play(task(), *replies)
    for response, words in zip(
        responses[1:], ["JSON", "no tool call", "did you mean", "do not fit"], strict=True
    ):
        assert words in response.text
    assert environment.details()["malformed_calls"] == 4


def test_fewer_steps_earn_more_and_idle_calls_earn_nothing():
    def reward(*replies):
        outcome = play(task(), *replies, max_turns=5)[0][-1]
        assert isinstance(outcome, Outcome)
        return outcome.grade.reward

    assert reward(*MEND, RUN) > reward("list_dir()", *MEND, RUN) > 0.9
    assert reward(*["list_dir()"] * 5) == 0
    assert reward(MEND[0], "revert_last()", MEND[0], RUN, RUN) == reward(MEND[0], *[RUN] * 4) == 0.1


def test_the_last_test_run_ends_the_episode():
    outcome = play(task(max_test_runs=2), RUN, RUN)[0][-1]
    assert outcome.out_of_turns


def test_episodes_do_not_see_each_others_edits():
    _, environment = play(task(), MEND[0])
    assert "+import json" in environment.details()["diff"]
    assert "itsdangerous" in said('view_file("shop/cart.py")')[0]


def test_neither_history_nor_the_reference_nor_anything_outside_can_be_read(tmp_path):
    folder, secret = tmp_path / "shop", tmp_path / "secret.py"
    for name, text in (FILES | {".git/fix.py": "SECRET"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    secret.write_text("SECRET")
    for name, target in {
        "out.py": secret,
        "up": tmp_path,
        "git.py": folder / ".git/fix.py",
        "loop": folder,
    }.items():
        (folder / name).symlink_to(target)
    task_file = write_lines(
        folder / "tasks.py", [line(source=".", reference="SECRET" + diff(mended()))]
    )
    (shop,) = load_tasks(task_file)
    paths = [
        "out.py",
        "up/secret.py",
        "git.py",
        "../secret.py",
        str(secret),
        ".git/fix.py",
        "tasks.py",
    ]
    looks = [plain_call("view_file", path) for path in paths]
    peek = f"import os\nprint('seen', os.listdir(), open({str(secret)!r}).read())"
    edit = plain_call("edit_file", "shop/__init__.py", 1, 1, peek)
    responses, _ = play(shop, *looks, 'search_dir("SECRET")', edit, RUN)
    assert all(each.text.startswith("Error") for each in responses[1:8])
    assert not any("SECRET" in each.text for each in responses)
    assert (folder / "shop/__init__.py").read_text() == ""


def test_research_reads_both_sides_and_its_notes_are_carried_over():
    calls = [
        "list_packages()",
        'search_package("import json", "itsdangerous", "old")',
        'view_source("itsdangerous/__init__.py", 1, "old")',
        'compare_signatures("itsdangerous.json.dumps")',
        'read_changes("itsdangerous")',
        'view_source("../../../pyvenv.cfg")',
        'finish_research("Use the json module.")',
    ]
    responses, _ = play(task(research_steps=12), *calls, *MEND, RUN)
    _, versions, search, source, signatures, changes, outside, briefing, *_, outcome = responses
    assert "itsdangerous: 2.0.1 -> 2.2.0" in versions.text
    assert "itsdangerous/__init__.py: 1 matching" in search.text
    assert source.text.startswith("1: from ._json import json")
    assert "old: itsdangerous.json.dumps(obj" in signatures.text
    assert signatures.text.endswith("new: does not exist")
    assert "attribute is deprecated" in changes.text
    assert "not installed" in outside.text
    assert briefing.restarts
    assert "Use the json module." in briefing.system
    assert outcome.grade.solved


@pytest.mark.parametrize("more", [{}, {"shop/tax.py": "# new\n" + FILES["shop/tax.py"] + "\n"}])
def test_the_teacher_makes_the_reference_change_with_the_tools(more):
    shop = task(reference=diff(mended() | more))
    responses, environment = play(shop, *kind_of(shop).reference_replies(shop))
    assert responses[-1].grade.solved
    assert environment.details()["diff"] == shop.reference


def test_eval_with_a_served_model_records_each_call_and_the_diff(tmp_path):
    tasks, transcripts = write_lines(tmp_path / "t.jsonl", [line()]), tmp_path / "episodes.jsonl"
    with model_server("openai") as server:
        server.answer = lambda messages: [*MEND, RUN][sum(m["role"] == "tool" for m in messages)]
        served = {"base_url": server.url}
        result = mendgym.evaluate("openai:any", tasks, served=served, transcripts=transcripts)
    episode = json.loads(transcripts.read_text())
    assert result["solved"] == 1
    assert len(server.requests[0]["tools"]) == 10
    assert [m["content"] for m in episode["messages"] if m["role"] == "assistant"] == [*MEND, RUN]
    assert episode["diff"] == diff(mended())


def test_a_diff_drafted_while_thinking_is_not_the_answer():
    reply = f"<think>\n{diff(mended('shop/cart.py'))}</think>\nlist_dir()"
    (_, response), environment = play(task(), reply)
    assert not isinstance(response, Outcome)
    assert environment.details()["diff"] == ""
