"""Replies on disk, by their request."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple

from mendgym.core.errors import InputError
from mendgym.core.files import cache_folder
from mendgym.policies.remote.apis import Completion

_FORMAT = 1


class ReplyCache:
    """Several processes may share it. Only a request's hash is stored."""

    def __init__(self) -> None:
        self._path = cache_folder() / f"replies-{_FORMAT}.sqlite"

    def find(self, request: object) -> Completion | None:
        with self._database() as database:
            query = "SELECT reply FROM replies WHERE request = ?"
            row = database.execute(query, [_digest(request)]).fetchone()
        return Completion(*json.loads(row[0])) if row else None

    def keep(self, request: object, completion: Completion) -> None:
        with self._database() as database:
            row = [_digest(request), json.dumps(astuple(completion))]
            database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS replies (request PRIMARY KEY, reply)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"cannot use the reply cache {self._path}: {error}; delete it, or give --no-cache"
            ) from error


def _digest(request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
