import json
import os
from pathlib import Path

import pytest
from programs import DOUBLE

import mendgym
from mendgym.core.task_file import write_tasks
from mendgym.kinds.math.task import MathTask
from mendgym.kinds.registry import kind_of, load_tasks

DATA = Path(os.environ.get("MENDGYM_TEST_DATA", Path(__file__).parents[3] / "shared/data"))

SHIFT = {
    "task_id": "Own/0",
    "prompt": 'def up(x):\n    return x + 3\n\n\ndef down(x):\n    """Undoes up."""\n',
    "canonical_solution": "    return x - 3\n",
    "test": "def check(candidate):\n    assert candidate(up(4)) == 4\n",
    "entry_point": "down",
}


def imported(tmp_path, format, records):
    (tmp_path / "data.json").write_text(json.dumps(records))
    mendgym.import_tasks(format, tmp_path / "data.json", tmp_path / "tasks.jsonl")
    return load_tasks(tmp_path / "tasks.jsonl")


def solves(task, answer):
    return kind_of(task).grade(task, answer).solved


@pytest.mark.parametrize(
    ("format", "file"),
    [
        ("humanevalfix", "humanevalfix/humanevalpack.jsonl"),
        ("humaneval", "humanevalfix/humanevalpack.jsonl"),
        ("mbpp", "mbpp/mbpp.jsonl"),
        ("mbpp", "mbpp/sanitized-mbpp.json"),
        ("gsm8k", "gsm8k/test.jsonl"),
        ("MATH-500", "math500/test.jsonl"),
    ],
)
def test_public_sets_import_as_sound_tasks(tmp_path, format, file):
    if not (DATA / file).is_file():
        pytest.skip(f"{file} is not under MENDGYM_TEST_DATA")
    text = (DATA / file).read_text()
    records = json.loads(text) if text[0] == "[" else list(map(json.loads, text.splitlines()))
    assert len(imported(tmp_path, format, records[:12])) == 12
    assert not any(mendgym.check_tasks(tmp_path / "tasks.jsonl").values())


def test_humaneval_tests_keep_their_own_helpers(tmp_path):
    (task,) = imported(tmp_path, "humaneval", [SHIFT])
    assert solves(task, SHIFT["canonical_solution"])
    assert not solves(task, "def up(x): return x\ndef down(x): return x")


def test_the_code_and_maths_json_formats(tmp_path):
    records = [
        {
            "test_method": "function",
            "test_list": ["assert f(2) == 4"],
            "prefix": "```python\ndef f(x):\n",
        },
        {"test_method": "stdio", "test_input": ["2"], "test_output": ["4"], "test_time_limit": 1},
    ]
    function, stdio = imported(
        tmp_path, "code-json", [each | {"question": "?"} for each in records]
    )
    assert solves(function, "    return x * x\n```")
    assert solves(stdio, "print(int(input()) ** 2)")
    (tmp_path / "tasks.jsonl").unlink()
    (task,) = imported(
        tmp_path, "math-json", [{"question": "?", "ground_truth_answer": "2\n#### 4"}]
    )
    assert solves(task, r"\boxed{4}")


def test_unsound_records_are_named_and_left_out(tmp_path, caplog):
    wrong = SHIFT | {"task_id": "Own/1", "canonical_solution": "    return x\n"}
    assert [task.id for task in imported(tmp_path, "humaneval", [SHIFT, wrong])] == ["Own/0"]
    assert "Own/1: the reference fails" in caplog.text


@pytest.mark.parametrize(
    ("format", "records", "message"),
    [
        ("mbpp", [SHIFT], "record 1: .*'code' is missing"),
        ("humaneval", [SHIFT, SHIFT], "record 2: the id 'Own/0' is used twice"),
        ("gsm8k", [], "holds no records"),
        ("gsm8k", [3], "record 1 is not a JSON object"),
        ("code-json", [{"question": "?", "test_method": "stdio"}], "lists of the same length"),
        ("mbp", [], "did you mean 'mbpp'"),
    ],
)
def test_a_bad_data_set_is_refused_and_nothing_is_written(tmp_path, format, records, message):
    with pytest.raises(mendgym.InputError, match=message):
        imported(tmp_path, format, records)
    assert not (tmp_path / "tasks.jsonl").exists()


def test_cheats_name_the_weak_tasks_of_every_kind(tmp_path, tasks):
    weak = DOUBLE.model_copy(update={"id": "weak", "tests": DOUBLE.visible_tests})
    constant = tasks[0].model_copy(update={"id": "constant", "reference": "SELECT 1"})
    maths = MathTask(id="maths", statement="?", reference="7")
    write_tasks(tmp_path / "tasks.jsonl", [DOUBLE, weak, tasks[0], constant, maths])
    assert not any(mendgym.check_tasks(tmp_path / "tasks.jsonl").values())
    flaws = mendgym.check_tasks(tmp_path / "tasks.jsonl", cheats=True)
    assert {name for name, flaw in flaws.items() if flaw} == {"weak", "constant"}
    assert "looks up the visible tests" in flaws["weak"]


def test_python_tasks_can_be_made(tmp_path):
    path = tmp_path / "made.jsonl"
    count = mendgym.make_tasks(
        path, kind="python", split="validation", per_query=1, families=["easy"]
    )
    assert [task.family for task in load_tasks(path)] == ["easy"] * count
