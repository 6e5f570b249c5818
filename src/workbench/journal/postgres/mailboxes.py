"""How commands cross between the processes that share a store on PostgreSQL.

Each open workbench has a mailbox: rows that name the runs it owns, and a claim that tells that it
lives. A command is a row, which the sender can withdraw until the owner has marked it as taken.
Commands run with the owner's keys, so they pass only between processes with the same login.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

from workbench.db.errors import StoreError
from workbench.journal.postgres.schema import COMMANDS_CHANNEL
from workbench.journal.postgres.store import PostgresStore

_TAKE = """
    WITH waiting AS (
        UPDATE commands SET taken = true
        WHERE owner = :owner AND login = session_user AND outcome IS NULL
        RETURNING number, key, command
    ) SELECT key, command FROM waiting ORDER BY number
"""
_POST = f"""
    INSERT INTO commands (key, owner, command) VALUES (:key, :owner, :command)
    RETURNING pg_notify('{COMMANDS_CHANNEL}', owner)
"""


class PostgresMailbox:
    def __init__(self, store: PostgresStore, name: str | None = None) -> None:
        self._store = store
        self._name = name or f"owner-{secrets.token_hex(8)}"
        self._listening = False
        self._rung = threading.Event()
        self._reconnected = False
        self._runs: set[str] = set()
        self._taken: set[str] = set()
        """So that the server can be asked again, if its reply was lost, with none run twice."""
        self._unsent: dict[str, bytes] = {}
        self._lost = False

    @classmethod
    def of_owner(cls, store: PostgresStore, run_id: str) -> Self | None:
        sql = "SELECT owner FROM owners WHERE run = :run AND login = session_user"
        owners = [row["owner"] for row in cls(store).query(sql, run=run_id)]
        return next((cls(store, name) for name in store.locks.claimed(owners)), None)

    @property
    def attended(self) -> bool:
        return not self._lost and self._store.is_claimed(self._name)

    def open(self) -> None:
        locks = self._store.locks
        locks.claim(self._name)
        if not self._listening:
            locks.listen(COMMANDS_CHANNEL, self._hear)
            self._listening = True
        sql = "SELECT owner FROM owners UNION SELECT owner FROM commands"
        owners = {row["owner"] for row in self.query(sql)}
        self._remove(owners - locks.claimed(owners))
        self._rung.set()

    def close(self) -> None:
        # What stays is removed by the next that opens.
        with suppress(StoreError):
            if self._listening:
                self._remove([self._name])
        self._store.release(self._name)

    def own(self, run_ids: Iterable[str]) -> None:
        self._runs.update(runs := list(run_ids))
        sql = "INSERT INTO owners SELECT unnest(:runs::text[]), :owner ON CONFLICT DO NOTHING"
        self.query(sql, runs=runs)

    def post(self, command: bytes) -> str:
        key = secrets.token_hex(8)
        self.query(_POST, key=key, command=command)
        return key

    def withdraw(self, key: str) -> bool:
        sql = "DELETE FROM commands WHERE key = :key RETURNING taken"
        return any(not row["taken"] for row in self.query(sql, key=key))

    def take(self) -> Iterator[tuple[str, bytes]]:
        if not self._rung.is_set():
            return
        self._rung.clear()
        if self._reconnected:
            # Another process may have taken this one for dead.
            self._reconnected = False
            self.own(self._runs.copy())
        for key, outcome in self._unsent.copy().items():
            self.answer(key, outcome)
        for row in self.query(_TAKE):
            if row["key"] not in self._taken:
                self._taken.add(row["key"])
                yield row["key"], row["command"]

    def answer(self, key: str, outcome: bytes) -> None:
        self._unsent[key] = outcome
        try:
            sql = "UPDATE commands SET outcome = :outcome WHERE key = :key"
            self.query(sql, key=key, outcome=outcome)
        except StoreError:
            self._rung.set()
        else:
            self._unsent.pop(key, None)

    def collect(self, key: str) -> bytes | None:
        rows = self.query("SELECT outcome FROM commands WHERE key = :key", key=key)
        self._lost = not rows
        if outcome := rows[0]["outcome"] if rows else None:
            with suppress(StoreError):
                self.withdraw(key)
        return outcome

    def _hear(self, owner: str | None) -> None:
        self._reconnected |= owner is None
        if owner in (None, self._name):
            self._rung.set()

    def _remove(self, owners: Iterable[str]) -> None:
        if gone := list(owners):
            for table in ("owners", "commands"):
                self.query(f"DELETE FROM {table} WHERE owner IN :gone", gone=gone)

    def query(self, statement: str, /, **named: object) -> list[Any]:
        with self._store.database.use("pass on a command") as sql:
            return sql.rows(statement, **{"owner": self._name, **named})
