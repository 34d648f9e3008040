from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym import InputError
from mendgym.kinds.sql.renaming import renamed
from mendgym.kinds.sql.task import SqlTask

SCRIPT = """
CREATE TABLE Owners (OwnerID INTEGER PRIMARY KEY, full_name TEXT UNIQUE, "home town" TEXT);
CREATE TABLE pets (
    pet_name TEXT, OwnerID REFERENCES Owners, weight REAL CHECK (weight > 0), photo BLOB,
    count INTEGER, doubled AS (2 * weight)
);
CREATE INDEX by_weight ON pets (weight);
CREATE VIEW heavy AS SELECT pet_name AS called FROM pets WHERE weight > 5;
CREATE VIEW dead AS SELECT * FROM dropped;
CREATE VIRTUAL TABLE notes USING fts5(note);
INSERT INTO Owners VALUES (1, 'O''Neil; DROP TABLE pets', 'Cork'), (2, 'weight', NULL);
INSERT INTO pets VALUES ('Rex', 1, 9.25, x'00ff', 3), ('Tom', 2, 0.1, NULL, 4);
"""
seeds = st.integers(0, 99)


def task(reference, broken="SELECT 1"):
    return SqlTask(id="t", statement="Ask.", script=SCRIPT, reference=reference, broken=broken)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM pets",
        "select o.full_name, p.doubled from owners o join PETS p on o.ownerid = p.OwnerID",
        """SELECT "home town", `OwnerID` FROM [Owners] WHERE "full_name" = 'weight'""",
        "SELECT count(count), max(weight) AS weight FROM pets ORDER BY weight",
        "SELECT called FROM heavy",
    ],
)
@given(seeds)
def test_a_renamed_query_returns_the_same_rows(query, seed):
    original = task(query)
    copy = renamed(original, Random(seed))
    result = copy.load().run(copy.reference)
    assert (result.error, result.rows) == (None, original.load().run(query).rows)


def test_a_string_that_looks_like_a_name_is_never_changed():
    original = task('SELECT "pets"')
    with pytest.raises(InputError, match="returns other rows"):
        [renamed(original, Random(seed)) for seed in range(20)]


def test_names_vary_and_keys_follow_them():
    copies = [renamed(task("SELECT pet_name FROM pets"), Random(seed)) for seed in range(20)]
    assert len({copy.reference for copy in copies}) > 5
    for copy in copies:
        owners, pets, _ = copy.load().tables
        assert [key.table for key in pets.foreign_keys] == [owners.name]


@given(seeds)
def test_a_misspelling_stays_one_slip_from_the_new_name(seed):
    copy = renamed(task("SELECT pet_name FROM pets", "SELECT pet_nmae FROM pets"), Random(seed))
    assert "no such column" in copy.load().run(copy.broken).error
    assert copy.broken.lower().replace("nmae", "name") == copy.reference.lower()
