"""Replies that hold only the changed lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym.core.grade import Verdict
from mendgym.kinds.python.edit_replies import EditBlock
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import kind_of

LINES = st.sampled_from(["a = 1", "    b += a", "", "-a", "+a", "@@", "return b"])
PROGRAMS = st.lists(LINES, max_size=12).map("\n".join)
RIGHT = "def half(n):\n    return n / 2\n" + "".join(f"LIMIT_{n} = {n}\n" for n in range(50))
WHOLE = PythonTask(
    id="half",
    statement="Halve it.",
    broken=RIGHT.replace("/", "*"),
    reference=RIGHT,
    tests="assert half(6) == 3",
)
KIND = kind_of(WHOLE)
TASK = KIND.with_prompt(WHOLE, "compact")


@given(PROGRAMS, PROGRAMS)
def test_any_change_is_read_back_as_it_was_written(old, new):
    form = EditBlock(program=old)
    assert form.read(form.write(new)) == new.strip()


def test_a_reply_is_as_long_as_the_change_and_only_under_the_compact_prompt():
    reply = KIND.reference_reply(TASK)
    assert reply == "```diff\n-    return n * 2\n+    return n / 2\n```"
    assert KIND.grade(TASK, reply).solved
    assert "LIMIT_49" in KIND.reference_reply(WHOLE)
    assert TASK.model_dump() == WHOLE.model_dump()


@pytest.mark.parametrize(
    "reply",
    [
        "So:\n```diff\n--- a/x.py\n+++ b/x.py\n@@ -7,2 +7,2 @@\n def half(n):\n"
        "-    return n * 2\n+    return n / 2\n```\nThat halves it.",
        "-    return n * 2\r\n+    return n / 2",
        f"```python\n{RIGHT}```",
    ],
    ids=["git", "bare", "whole"],
)
def test_other_models_replies_are_read_and_cut_down(reply):
    form = KIND.reply_format(TASK)
    assert form.rewrite(reply, form.opening) == KIND.reference_reply(TASK)


def test_an_edit_of_a_line_that_is_not_there_is_unparsable():
    assert KIND.grade(TASK, "```diff\n-nothing\n+else\n```").verdict is Verdict.UNPARSABLE


@pytest.mark.parametrize(
    ("old", "new", "is_futile"),
    [
        ("n * 2", "n * 2", True),
        ("n * 2", "(n*2)  # twice", True),
        ("n * 2", "n *", True),
        ("q - 7", "n / 2", True),
        ("n * 2", "n * 3", False),
    ],
)
def test_a_diff_is_futile_unless_it_makes_another_program(old, new, is_futile):
    reply = f"```diff\n-    return {old}\n+    return {new}\n```"
    assert KIND.environment(TASK, 1).is_futile(reply) == is_futile
    assert not KIND.environment(WHOLE, 1).is_futile(reply)
