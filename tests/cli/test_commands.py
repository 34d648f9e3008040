import json
import logging
import os
import pty
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest
import tiny
from model_server import model_server

from mendgym.cli.app import main


@pytest.fixture
def mendgym(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`, and returns its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("mendgym"), "handlers", [])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mendgym", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_grade_prints_a_line_for_each_answer(mendgym, task_file, tmp_path):
    answers = ["```sql\nSELECT name FROM pets;\n```", "DROP TABLE pets", "", None, "Sorry \0\ud800"]
    tiny.write_lines(tmp_path / "a.jsonl", [{"id": "keyword", "answer": each} for each in answers])
    status, out, _ = mendgym("grade", task_file, "a.jsonl")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [(line["solved"], line["reward"]) for line in lines] == [(True, 1)] + [(False, 0)] * 4
    assert all(line.keys() == {"id", "solved", "reward", "rewards", "feedback"} for line in lines)


def test_a_served_model_is_evaluated_and_collected_from(mendgym, task_file):
    with model_server("openai") as server:
        model = ("--model", server.model, "--base-url", server.url, "--tasks", task_file)
        assert "3/4 (75.0%)" in mendgym("eval", *model, "--concurrency", 2)[1]
        assert "supervised.source=" in mendgym("collect", *model, "-o", "run", "--episodes", 6)[1]
        status, out, _ = mendgym("collect", "--resume", "run", "--episodes", 8, "--json")
    assert (status, json.loads(out)["solved"]) == (0, 6)
    assert "mendgym collect --resume" in mendgym("sft", "--resume", "run")[2]


def test_check_names_unsound_tasks_and_exits_one(mendgym, task_file, tmp_path):
    assert mendgym("tasks", "check", task_file)[:2] == (0, "4 of 4 tasks are sound\n")
    good = tiny.TASK_LINES[0]
    unsound = [
        good | {"id": "\x1b[2J", "broken": "SELECT pets.name FROM pets"},
        good | {"id": "b", "reference": "SELECT nope FROM pets"},
    ]
    status, out, _ = mendgym("tasks", "check", tiny.write_lines(tmp_path / "t.jsonl", unsound))
    assert status == 1
    assert "\\x1b[2J: the broken query passes" in out
    assert "b: the reference does not run" in out


def test_list_shows_the_built_in_sets(mendgym):
    _, out, _ = mendgym("tasks", "list")
    assert "sql-train" in out
    assert "sql-test" in out


def test_make_plants_bugs_in_the_users_queries(mendgym, tmp_path):
    (tmp_path / "pets.sql").write_text(tiny.SCHEMA)
    queries = "-- Old pets\nSELECT name FROM pets WHERE age > 5;\n-- Lost\nSELECT x FROM pets;"
    (tmp_path / "q.sql").write_text(queries)
    make = ["tasks", "make", "--database", "pets.sql", "--queries", "q.sql", "-o", "out/t.jsonl"]
    status, out, err = mendgym(*make)
    assert (status, out) == (0, "Wrote 3 tasks to out/t.jsonl\n")
    assert "no such column: x" in err
    assert mendgym("tasks", "check", "out/t.jsonl")[0] == 0
    assert "already exists" in mendgym(*make)[2]


def test_import_reads_spiders_layout(mendgym, tmp_path):
    (tmp_path / "spider/database/zoo").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / "spider/database/zoo/zoo.sqlite")) as database:
        database.executescript(tiny.SCHEMA)
    record = {
        "db_id": "zoo",
        "question": "Rex's age?",
        "query": 'SELECT age FROM pets WHERE name = "Rex"',
    }
    (tmp_path / "spider/dev.json").write_text(json.dumps([record, record | {"db_id": "absent"}]))
    status, _, err = mendgym("tasks", "import", "spider", "spider", "-o", "t.jsonl")
    assert status == 0
    assert "absent" in err
    assert mendgym("tasks", "check", "t.jsonl")[:2] == (0, "1 of 1 tasks are sound\n")


def test_eval_prints_json_or_a_table(mendgym, undecided_model, task_file):
    command = ["eval", "--model", undecided_model, "--tasks", task_file]
    result = json.loads(mendgym(*command, "--json")[1])
    assert result.keys() >= {"tasks", "solved", "rate", "interval", "by_family", "errors"}
    assert result["by_family"].keys() == tiny.BUGS.keys()
    assert "0/4 (0.0%)" in mendgym(*command)[1]


def test_train_keeps_progress_on_stderr_and_results_on_stdout(mendgym, small_run):
    status, out, err = mendgym("train", *small_run("run", "run.steps=2"))
    assert status == 0
    assert all(
        part in err for part in ("step 2  solved", "informative", "tokens/s", "left", "overlap")
    )
    assert "\x1b" not in err
    assert "Change from reinforcement learning" in out
    assert "tokens/s" not in out


def test_a_terminal_gets_a_live_display(small_run):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mendgym", "train", *small_run("run", "run.steps=3")]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with (
            suppress(OSError),
            os.fdopen(ours, "rb") as terminal,
        ):  # Linux ends a terminal with EIO.
            for line in terminal:
                screen += line
    assert process.returncode == 0
    assert b"\x1b[2Kstep 3  solved" in screen


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("run.stepz=1", "unknown key 'run.stepz'"),
        ("rewards.weights.speed=2", "rewards.weights={speed: 2}"),
        ("model.name=./absent", "cannot load the model './absent'"),
        ("model.name=hollow", "cannot load the model"),
        ("model.name=untemplated", "no chat template"),
        ("tasks.train=absent.jsonl", "absent.jsonl: no such task file"),
        ("tasks.eval=sql-tset", "did you mean 'sql-test'"),
        ("tasks.train=empty.jsonl", "empty.jsonl holds no tasks"),
        ("tasks.train=not-sqlite.jsonl", "not-sqlite.jsonl:1: task 'keyword'"),
        ("tasks.train=bad-reference.jsonl", "bad-reference.jsonl:1: task 'keyword': its reference"),
        ("tasks.eval=long.jsonl", "long.jsonl:1: task 'keyword': a prompt of"),
    ],
)
def test_a_mistake_ends_in_one_message_and_leaves_no_run(
    mendgym, small_run, random_model, tmp_path, mistake, cause
):
    good = tiny.TASK_LINES[0]
    (tmp_path / "hollow").mkdir()
    shutil.copytree(
        random_model, tmp_path / "untemplated", ignore=shutil.ignore_patterns("*.jinja")
    )
    (tmp_path / "notes.db").write_text("This is not a database, whatever its name says." * 9)
    tiny.write_lines(tmp_path / "empty.jsonl", [])
    tiny.write_lines(
        tmp_path / "not-sqlite.jsonl", [good | {"schema": None, "database": "notes.db"}]
    )
    tiny.write_lines(tmp_path / "bad-reference.jsonl", [good | {"reference": "SELECT nope"}])
    tiny.write_lines(tmp_path / "long.jsonl", [good | {"statement": "z " * 600}])

    status, out, err = mendgym("train", *small_run("run", mistake))
    (message,) = [line for line in err.splitlines() if not line.startswith("Loaded")]
    assert (status, out) == (2, "")
    assert cause in message
    assert not (tmp_path / "run").exists()


def test_grading_and_checking_never_import_torch(task_file, tmp_path):
    answers = tiny.write_lines(tmp_path / "a.jsonl", [{"id": "table", "answer": "SELECT 1"}])
    program = (
        "import sys, mendgym, mendgym.cli.app;"
        "mendgym.grade(*sys.argv[1:]); mendgym.check_tasks(sys.argv[1]); mendgym.train;"
        "print(sorted({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, task_file, answers]) == b"[]\n"
