"""Runs, their uploads and their results, in SQLite. The table of runs is the queue too."""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assembler.errors import InputError

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    command TEXT NOT NULL,
    options TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    progress TEXT,
    error TEXT,
    summary TEXT,
    created REAL NOT NULL,
    started REAL,
    finished REAL
);
CREATE INDEX runs_by_state ON runs (state, number);
CREATE TABLE files (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    side TEXT NOT NULL CHECK (side IN ('input', 'output')),
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (run, side, name)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
Row = dict[str, Any]


@dataclass(frozen=True)
class Store:
    folder: Path

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with closing(sqlite3.connect(self.folder / "runs.sqlite", timeout=60)) as database, database:
            database.row_factory = sqlite3.Row
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            yield database

    def _rows(self, query: str, *values: object) -> list[Row]:
        with self._open() as database:
            return [dict(row) for row in database.execute(query, values).fetchall()]

    @contextmanager
    def owned(self) -> Iterator[None]:
        """For the one service that uses this folder. Runs that an earlier one left unfinished are queued again."""
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            (self.folder / "runs.sqlite").touch(0o600)
            lock = sqlite3.connect(self.folder / "lock", timeout=0)
            lock.execute("BEGIN EXCLUSIVE")  # the system releases it however the process ends
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            remedy = "Stop any other service that uses it, or choose another --data."
            raise InputError(f"the folder cannot be used ({error})", remedy, str(self.folder)) from None
        with closing(lock):
            yield

    def _prepare(self) -> None:
        with self._open() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"the database has format version {version}", "Upgrade form-assembler.", str(self.folder)
                )
            database.executescript("PRAGMA journal_mode = WAL;" + ("" if version else _SCHEMA))
            database.execute("UPDATE runs SET state = 'queued', progress = NULL WHERE state = 'running'")

    def add(self, command: str, options: str, files: Mapping[str, bytes], most_waiting: int) -> str | None:
        """The new run's id, or None if the queue is full."""
        run = secrets.token_hex(8)
        with self._open() as database:
            added = database.execute(
                "INSERT INTO runs (id, command, options, created) SELECT ?, ?, ?, ? "
                "WHERE (SELECT count(*) FROM runs WHERE state = 'queued') < ?",
                (run, command, options, time.time(), most_waiting),
            )
            if not added.rowcount:
                return None
            database.executemany(
                "INSERT INTO files VALUES (?, 'input', ?, ?)", [(run, *file) for file in files.items()]
            )
        return run

    def claim(self) -> str | None:
        oldest = "SELECT min(number) FROM runs WHERE state = 'queued'"
        rows = self._rows(
            f"UPDATE runs SET state = 'running', started = ? WHERE number = ({oldest}) RETURNING id", time.time()
        )
        return rows[0]["id"] if rows else None

    def say(self, run: str, progress: str) -> None:
        self._rows("UPDATE runs SET progress = ? WHERE id = ? AND state = 'running'", progress, run)

    def end(
        self,
        run: str,
        state: str,
        error: str | None = None,
        summary: str | None = None,
        files: Mapping[str, bytes] = {},
    ) -> None:
        """A run ends once: whatever comes later changes nothing."""
        with self._open() as database:
            ended = database.execute(
                "UPDATE runs SET state = ?, error = ?, summary = ?, finished = ?, progress = NULL "
                "WHERE id = ? AND state IN ('queued', 'running')",
                (state, error, summary, time.time(), run),
            )
            if ended.rowcount:
                database.executemany(
                    "INSERT INTO files VALUES (?, 'output', ?, ?)", [(run, *each) for each in files.items()]
                )

    def run(self, run: str) -> Row | None:
        return next(iter(self._rows("SELECT * FROM runs WHERE id = ?", run)), None)

    def runs(self, limit: int, offset: int) -> list[Row]:
        return self._rows("SELECT * FROM runs ORDER BY number DESC LIMIT ? OFFSET ?", limit, offset)

    def names(self, run: str, side: str) -> list[str]:
        return [row["name"] for row in self._rows("SELECT name FROM files WHERE run = ? AND side = ?", run, side)]

    def file(self, run: str, side: str, name: str) -> bytes | None:
        rows = self._rows("SELECT content FROM files WHERE run = ? AND side = ? AND name = ?", run, side, name)
        return rows[0]["content"] if rows else None

    def delete(self, run: str) -> None:
        self._rows("DELETE FROM runs WHERE id = ?", run)
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")  # the log would keep copies of the items
