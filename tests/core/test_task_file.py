import json
import shutil

import pytest

from mendgym.core.errors import InputError
from mendgym.core.files import atomically
from mendgym.core.task_file import write_tasks
from mendgym.kinds.registry import load_tasks

TASK = {
    "id": "a",
    "kind": "sql",
    "statement": "Count the café's rows.\u2028",
    "broken": "SELEC count(*) FROM t",
    "reference": "SELECT count(*) FROM t",
    "schema": "CREATE TABLE t (x);",
}


def line(**changes):
    fields = {name: value for name, value in (TASK | changes).items() if value is not None}
    return json.dumps(fields, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_open_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(f"{line()}\r\n\r\n{line(id=7, note='extra')}".encode(encoding))
    assert [(task.id, task.statement) for task in load_tasks(path)] == [
        ("a", TASK["statement"]),
        ("7", TASK["statement"]),
    ]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"id": "b", ', "not valid JSON"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "too deep"),
        (line(), "already used"),
        (line(id="b", reference=None), "'reference' is missing"),
        (line(id="b", kind="cobol"), "unknown kind 'cobol'"),
        (line(id="b", broken=["x"]), "broken: Input should be a valid string"),
        (line(id="b", schema=None), "exactly one of"),
        (line(id="b", schema=None, database="gone.sqlite"), "database not found: .*gone.sqlite"),
        (line(id="b", format=2), "newer mendgym"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, second, cause):
    path = tmp_path / "tasks.jsonl"
    path.write_text(f"{line()}\n{second}\n")
    with pytest.raises(InputError, match=f"tasks.jsonl:2: .*{cause}"):
        load_tasks(path)


def test_written_tasks_move_with_their_database(tmp_path):
    home = tmp_path / "my tasks"
    home.mkdir()
    (home / "t.sql").write_text(TASK["schema"])
    (home / "in.jsonl").write_text(line(schema=None, database="t.sql"))
    (original,) = load_tasks(home / "in.jsonl")
    write_tasks(home / "out" / "tasks.jsonl", [original])
    fingerprint = original.fingerprint
    shutil.move(home, tmp_path / "moved")
    (moved,) = load_tasks(tmp_path / "moved" / "out" / "tasks.jsonl")
    assert moved.database == tmp_path / "moved" / "t.sql"
    assert moved.fingerprint == fingerprint
    moved.database.write_text(TASK["schema"] + "INSERT INTO t VALUES (1);")
    assert moved.fingerprint != fingerprint


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def fail_halfway(path):
        with atomically(path) as draft:
            draft.write_text("ne")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail_halfway(tmp_path / "file")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
