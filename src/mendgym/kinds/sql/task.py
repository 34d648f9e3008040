"""The `sql` task: a broken query, its reference, and the database that both run on."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task, TaskPath
from mendgym.kinds.sql.database import Database, load_database
from mendgym.kinds.sql.engines.interface import Dialect
from mendgym.kinds.sql.engines.tokens import normalise


class SqlTask(Task):
    kind: Literal["sql"] = "sql"
    broken: str
    """Empty where the query is to be written from the statement alone."""
    reference: str = Field(min_length=1)
    database: TaskPath | None = None
    """A SQLite file, a PostgreSQL dump, or a `.sql` script that many tasks share."""
    script: str | None = Field(default=None, alias="schema")
    """A script that creates and fills the tables."""
    prompt: Literal["compact"] | None = Field(default=None, exclude=True)
    """Set by a run's `tasks.prompt`. None is the standard one."""
    mends_names: Literal[True] | None = Field(default=None, exclude=True)
    """Whether a compact reply's unknown names are mended, and a futile one is passed over."""
    dialect: Dialect | None = None
    """The engine that runs it. None is SQLite."""

    @model_validator(mode="after")
    def _has_one_database(self) -> Self:
        if (self.database is None) == (self.script is None):
            raise ValueError("give exactly one of 'database' and 'schema'")
        if self.database is not None and not self.database.is_file():
            raise ValueError(f"database not found: {self.database}")
        return self

    def load(self) -> Database:
        return load_database(self.database, self.script, self.dialect)

    @property
    def cluster(self) -> str:
        """A digest, since a server shows it."""
        return f"{derive_seed(self.origin, normalise(self.reference)):x}"

    @property
    def origin(self) -> str:
        return self.load().fingerprint

    @property
    def silent(self) -> bool | None:
        return self.load().run(self.broken).error is None if self.broken else None
