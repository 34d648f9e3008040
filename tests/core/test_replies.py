import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym.core.replies import extract_code, fenced


@pytest.mark.parametrize(
    "reply",
    [
        "SELECT 1",
        "```sql\nSELECT 1\n```",
        "```SQL\r\nSELECT 1\r\n```",
        "```\nSELECT 1\n```",
        "```sql\nSELECT 1",
        "```sql SELECT 1```",
        "```SELECT 1```",
        "SELECT 1\n```",
        "Here is the fix.\n```\nSELECT 1",
        "``` sql\nSELECT 1\n```",
        "````sql\nSELECT 1\n````",
        "~~~sql\nSELECT 1\n~~~",
        "```mysql\nSELECT 1\n```",
        "`SELECT 1`",
        "SELECT 1\n```\nThis selects one.",
        "Try this:\n```sql\nSELECT 1\n```\nIt gives:\n```\n1\n```",
        "Not\n```sql\nSELEC 1\n```\nbut\n```sql\nSELECT 1\n```",
        "<think>\n```sql\nSELECT 2\n```\n</think>\nSELECT 1",
    ],
)
def test_the_code_is_found(reply):
    assert extract_code(reply, ("sql",)) == "SELECT 1"


@pytest.mark.parametrize("reply", ["", "  \n", "```", "```sql\n```", "```sql\n"])
def test_an_empty_reply_has_no_code(reply):
    assert extract_code(reply, ("sql",)) == ""


@given(st.text().filter(lambda text: text.strip() and "```" not in text and "~~~" not in text))
def test_fenced_code_comes_back_unchanged(code):
    assert extract_code(f"Here:\n{fenced(code, 'sql')}\nDone.", ("sql",)) == code.strip()


@given(st.lists(st.sampled_from(["```", "sql", "\n", " ", "x", "`", "<think>"])).map("".join))
def test_any_reply_gives_a_part_of_itself(reply):
    assert extract_code(reply, ("sql",)) in reply
