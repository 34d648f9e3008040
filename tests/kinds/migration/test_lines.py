import re
from random import Random

import pytest
from repositories import FILES, diff, mended, play, task

from mendgym.core.errors import InputError
from mendgym.kinds.migration.agent.lines import LINE, edited, reply_for
from mendgym.kinds.migration.agent.renaming import Renaming
from mendgym.kinds.migration.evidence.gathering import Evidence
from mendgym.kinds.registry import kind_of

SAVE = LINE.write("import json\nreturn json.dumps(x)")


def at(line):
    return Evidence(path="a.py", line=line, code="", error="", facts=[])


@pytest.mark.parametrize(
    ("before", "line", "reply", "after"),
    [
        (
            "import a\nif x:\n\ta.f()\n",
            3,
            "from b import f\nf()",
            "import a\nfrom b import f\nif x:\n\tf()\n",
        ),
        ("import a\r\nx = a.f\r\n", 2, "import a\nx = a.g", "import a\r\nx = a.g\r\n"),
        (
            "from a import (\n  f,\n  g)\nf()\n",
            1,
            "from a import f\nfrom b import g",
            "from a import f\nfrom b import g\nf()\n",
        ),
        (
            "import os\ntry:\n  import a\nfinally: pass\n",
            3,
            "import b\nimport c",
            "import os\ntry:\n  import b\n  import c\nfinally: pass\n",
        ),
        ("def f():\n  g()\n", 2, "import b\nb.g()", "def f():\n  import b\n  b.g()\n"),
    ],
)
def test_a_reply_replaces_the_line_and_its_imports_join_the_others(before, line, reply, after):
    assert edited({"a.py": before}, at(line), LINE.write(reply)) == {"a.py": after}


def test_only_a_repair_of_the_failing_line_has_a_reply():
    files = {"a.py": "import a\nx = a.f\ny = 1\n"}
    assert reply_for(files, at(2), {"a.py": "import a\nx = a.g\ny = 1\n"}) == LINE.write("x = a.g")
    assert reply_for(files, at(2), {"a.py": "import a\nx = a.g\ny = 2\n"}) is None


def one_error_each():
    till = "from itsdangerous import json\n\n\ndef load(x):\n    return json.loads(x)\n"
    return task(prompt="compact", files=FILES | {"shop/till.py": till})


def test_a_failure_that_another_hid_starts_a_new_conversation():
    (first, second, outcome), environment = play(one_error_each(), LINE.write("import json"), SAVE)
    assert "from itsdangerous import json" in first.text
    assert second.restarts
    assert "return itsdangerous.json.dumps(x)" in second.text
    assert outcome.grade.solved
    assert "+import json" in environment.details()["diff"]


@pytest.mark.parametrize(
    "wrong", ["return itsdangerous.jason.dumps(x)", "return (", "return 1", ""]
)
def test_a_reply_that_does_not_help_is_undone_and_never_shows_the_expected_value(wrong):
    shop = task(prompt="compact")
    (_, again, outcome), environment = play(shop, LINE.write(wrong), LINE.write(wrong), max_turns=2)
    assert not again.restarts
    assert "[1]" not in again.text
    assert (outcome.grade.reward, environment.details()["diff"]) == (0, "")


def test_a_renamed_copy_hides_the_real_names_and_takes_a_reply_in_its_own():
    files = FILES | mended("shop/till.py")
    cart = "import itsdangerous\nimport json\n\n\ndef save(x):\n    return json.dumps(x)\n"
    shop = task(prompt="compact", files=files, reference=diff({"shop/cart.py": cart}, files))
    kind = kind_of(shop)
    copy = kind.renamed(shop, Random(0))
    (reference,) = kind.reference_replies(copy)
    (shown, outcome), environment = play(copy, reference)
    assert not {"itsdangerous", "json", "dumps"} & set(re.findall(r"\w+", shown.text + reference))
    assert outcome.grade.solved
    assert "json.dumps(x)" in environment.details()["diff"]
    with pytest.raises(InputError, match=r"need tasks\.prompt=compact"):
        kind.environment(kind.with_prompt(copy, "standard"), 1)


def test_renaming_keeps_resemblances_and_can_always_be_undone():
    facts = "\nIt now also takes repl_str\nreplaceWith may now be a.core.replace_with"
    prompt = LINE.write("return a.replaceWith(replStr=X1)") + facts
    depths = set()
    for seed in range(200):
        shown = (renaming := Renaming(seed)).introduce(prompt)
        assert renaming.read(shown) == prompt
        old, new = renaming.write("replStr repl_str").split()
        assert old.lower() == new.replace("_", "") != "replstr"
        depths.add(renaming.write("a").count("."))
    assert depths == {0, 1, 2}
