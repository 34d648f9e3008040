"""The search for a repair of Python, with no model unless a test names one."""

from pathlib import Path

import pytest

import mendgym
from mendgym.core.source_file import SourceFile
from mendgym.kinds.python.search.trust import refusal
from mendgym.kinds.repository.building.folders import write_folder

pytestmark = pytest.mark.usefixtures("shared_cache", "here")

TOTAL = """def total(prices, limit):
    result = 0
    index = 0
    while index < len(prices):
        if prices[index] <= limit:
            result += prices[index]
        index += 1
    return result
"""
CHECKS = """assert total([], 3) == 0
assert total([4, 9, 7], 7) == 11
assert total([2, 5, 30], 6) == 7
assert total([8], 1) == 0
"""


def search(program, checks, model="none", **options):
    Path("mine.py").write_bytes(program if isinstance(program, bytes) else program.encode())
    Path("checks.py").write_text(checks, encoding="utf-8")
    return mendgym.fix("mine.py", model, tests="checks.py", **options)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("<= limit", "< limit"),
        ("+= prices[index]", "+= prices[limit]"),
        ("return result", "return result + 2"),
        ("    return result", "        return result"),
        ("len(prices):", "len(prices)"),
    ],
    ids=["operator", "name", "excess", "indentation", "syntax"],
)
def test_one_mistake_is_undone(right, wrong):
    assert search(TOTAL.replace(right, wrong), CHECKS)["text"] == TOTAL


def test_two_edits_that_each_mend_a_test_are_joined():
    right = "def bounds(a, b):\n    if a > b:\n        return a - b\n    return a * b\n"
    checks = "assert bounds(9, 2) == 7\nassert bounds(3, 5) == 15\nassert bounds(8, 5) == 3"
    assert search(right.replace("-", "+").replace("*", "/"), checks)["text"] == right


def test_a_pass_that_fails_in_a_fresh_process_does_not_end_the_search(monkeypatch):
    monkeypatch.setattr("mendgym.kinds.python.fixing._BATCH", 1)
    monkeypatch.setattr("mendgym.kinds.python.fixing._RIVALS", 0)
    # The warm tester has worked out PAIR already, so `n + 2` passes there.
    program = "def double(n):\n    return n + 1\n\n\nPAIR = double(1)\n"
    tests = "def test_two(): assert mine.double(2) == 4\ndef test_pair(): assert mine.PAIR == 2\n"
    assert search(program, f"import mine\n{tests}")["status"] == "fixed"


def test_a_repair_keeps_the_docstring_examples_that_held():
    program = 'def double(n):\n    """\n    >>> double(1)\n    2\n    """\n    return n + 1\n'
    program += '\n\ndef stale():\n    """\n    >>> stale()\n    1\n    """\n'
    found = search(program, "import mine\ndef test_two(): assert mine.double(2) == 4\n")
    exec(found["text"], names := {})
    assert (names["double"](1), names["double"](2)) == (2, 4)


def test_a_rival_that_differs_beyond_the_tests_is_shown():
    found = search("def double(n):\n    return n - 2\n", "assert double(2) == 4")
    assert found["runner_up"] not in ("", found["diff"])


def test_a_local_model_ranks_edits_and_proposes_its_own(random_model):
    found = search(TOTAL.replace("<=", "<"), CHECKS, random_model, verbose=True)
    assert found["status"] == "fixed"
    assert "token" in {each["origin"] for each in found["turned_down"]}


def test_only_the_change_alters_the_bytes_of_a_file():
    right = "# coding: latin-1\r\ndef price(n):\n    return f'{n + 1} £'  # é\rX = 1".encode(
        "latin-1"
    )
    checks = (
        "from mine import price\ndef test():\n    assert [price(2), price(5)] == ['3 £', '6 £']"
    )
    search(right.replace(b"+", b"-"), checks, write=True)
    assert Path("mine.py").read_bytes() == right


def test_lines_that_are_alike_keep_their_own_endings():
    assert SourceFile("a", b"x\r\nx\nx\r").with_its_endings("y\nx\nx\n") == "y\r\nx\nx\r"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("price * count", "price + count"), ("FEE = 5", "FEE = 4"), ("import math", "")],
    ids=["method", "constant", "import"],
)
def test_the_faulty_file_is_found_in_a_folder(right, wrong):
    rules = (
        "import math\n\nFEE = 5\nLARGEST = math.inf\n\n\nclass Line:\n"
        "    def cost(self, price, count):\n        return price * count\n"
    )
    files = {
        "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'",
        "src/shop/__init__.py": "",
        "src/shop/rules.py": rules.replace(right, wrong),
        "src/shop/bill.py": "from shop import rules\n\n\ndef bill(lines):\n"
        "    return sum(rules.Line().cost(*each) for each in lines) + rules.FEE\n",
        "tests/test_bill.py": "import pytest\nfrom shop import bill, rules\n\n"
        "@pytest.mark.parametrize('lines, total', [([], 0), ([(3, 4), (7, 1)], 19)])\n"
        "def test_bill(lines, total):\n    assert bill.bill(lines) == total + 5\n\n"
        "def test_fee():\n    assert rules.FEE == 5\n",
    }
    write_folder(Path("shop"), files)
    Path("tests").mkdir()  # Another project's.
    found = mendgym.fix("shop", "none", tests="tests", write=True)
    assert "+++ b/shop/src/shop/rules.py" in found["diff"]
    assert Path("shop/src/shop/rules.py").read_text().split() == rules.split()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("if prices[index] <= limit:", "if True:", "out of use"),
        ("if prices[index] <= limit:", "if limit <= limit:", "out of use"),
        ("if prices[index] <= limit:\n            ", "", "deleting a condition"),
        ("        if prices", "        continue\n        if prices", "out of use"),
        ("    result = 0", "    if limit == 7:\n        return 11\n    result = 0", "special"),
        ("return result", "return 11", "special"),
    ],
)
def test_what_only_satisfies_the_tests_is_refused(old, new, words):
    assert words in refusal(TOTAL, TOTAL.replace(old, new), {7, 11})


def test_a_missing_case_or_a_changed_value_is_not_refused():
    guarded = TOTAL.replace(
        "    result = 0", "    if not prices:\n        return 0\n    result = 0"
    )
    assert refusal(TOTAL, guarded, {0, 7}) is None
    assert refusal(TOTAL, TOTAL.replace("<= limit", "<= limit + 7"), {0, 7}) is None
