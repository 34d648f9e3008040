"""The guide's three commands on one Spider database, and `fix` on ten other kinds of mistake."""

import argparse
import json
import logging
import tempfile
from pathlib import Path

from data import data_file

import mendgym
from mendgym.core.files import write_records
from mendgym.kinds.sql.grader import grade_query
from mendgym.kinds.sql.task import SqlTask

DATABASE = "concert_singer"
MISTAKES = [
    (
        "Names of singers under 30.",
        "SELECT full_name FROM singer WHERE age < 30",
        "SELECT name FROM singer WHERE age < 30",
    ),
    (
        "How many stadiums hold over 4000 people?",
        "SELECT count(*) FROM stadiums WHERE seats > 4000",
        "SELECT count(*) FROM stadium WHERE capacity > 4000",
    ),
    (
        "The theme of each concert in 2015.",
        "SELECT theme FROM concert WHERE WHERE year = 2015",
        "SELECT theme FROM concert WHERE year = 2015",
    ),
    (
        "The total capacity of all stadiums.",
        "SELECT sum capacity FROM stadium",
        "SELECT sum(capacity) FROM stadium",
    ),
    (
        "Song names of singers from France.",
        "FROM singer SELECT song_name WHERE country = 'France'",
        "SELECT song_name FROM singer WHERE country = 'France'",
    ),
    (
        "Names of singers aged from 25 to 40.",
        "SELECT name FROM singer WHERE age BETWEEN 25 TO 40",
        "SELECT name FROM singer WHERE age BETWEEN 25 AND 40",
    ),
    (
        "Stadium names, by capacity from the largest.",
        "SELECT name FROM stadium SORT BY capacity DESC",
        "SELECT name FROM stadium ORDER BY capacity DESC",
    ),
    (
        "Names of singers from France who are over 30.",
        "SELECT name FROM singer WHERE country = 'France', age > 30",
        "SELECT name FROM singer WHERE country = 'France' AND age > 30",
    ),
    (
        "The distinct themes of concerts.",
        "SELECT UNIQUE theme FROM concert",
        "SELECT DISTINCT theme FROM concert",
    ),
    (
        "The location of the stadium of each concert.",
        "SELECT s.location FROM concert c JOIN stadium s ON c.stadium_id = s.id",
        "SELECT s.location FROM concert c JOIN stadium s ON c.stadium_id = s.stadium_id",
    ),
]
"""Each question, with a broken query and a right one."""


def try_fixes(model: str, database: Path, folder: Path) -> None:
    offered = right = 0
    for number, (question, broken, reference) in enumerate(MISTAKES):
        (path := folder / f"{number}.sql").write_text(broken)
        if text := mendgym.fix(path, model, database=database, statement=question).get("text"):
            task = SqlTask(
                id="own", statement=question, broken=broken, reference=reference, database=database
            )
            offered, right = offered + 1, right + grade_query(task, text).solved
        print(f"  {broken}\n    {text}", flush=True)
    print(f"{model}: {offered} fixes offered for {len(MISTAKES)} queries, and {right} are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the tasks and the run")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    database = data_file(f"spider/database/{DATABASE}/{DATABASE}.sqlite")
    questions = json.loads(data_file("spider/dev.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        write_records(
            queries := folder / "queries.jsonl", (q for q in questions if q["db_id"] == DATABASE)
        )
        count = mendgym.make_tasks(folder / "own.jsonl", database=database, queries=queries)
        parts = [f"tasks.train={folder}/own-train.jsonl", f"tasks.eval={folder}/own-test.jsonl"]
        summary = mendgym.train("own", [*parts, f"run.dir={folder}/run", "rollout.max_tokens=100"])
        solved = {stage: summary[stage]["solved"] for stage in ("base", "before", "after")}
        print(f"{count} tasks; of the {summary['after']['tasks']} held out, solved: {solved}")
        try_fixes(summary["run"], database, folder)


if __name__ == "__main__":
    main()
