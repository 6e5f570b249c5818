"""A team's queue: Procrastinate's jobs, locks and notifications, in PostgreSQL.

Procrastinate's own queries run inside our transactions. So a job is deferred with its command,
fetched with its lease and finished with its files, and no crash can leave the two at odds.
"""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from workbench.execution.database import STOP, WORK, Database, Row, Transaction
from workbench.execution.errors import ExecutionConfigError, cause
from workbench.extras import needs

with needs("postgres", "A PostgreSQL queue"):
    import psycopg
    from procrastinate import SyncPsycopgConnector
    from procrastinate.jobs import Job
    from procrastinate.manager import JobManager, get_channel_for_queues
    from procrastinate.schema import SchemaManager
    from procrastinate.sql import queries
    from psycopg import sql
    from psycopg.rows import dict_row
    from psycopg_pool import ConnectionPool

logger = logging.getLogger(__name__)

SCHEMA = "workbench_execution"
"""Holds Procrastinate's tables too, apart from any that the team uses for its own jobs."""
_QUEUE = "workbench-execution"
_CONNECT_SECONDS = 10
_NOW = "extract(epoch FROM clock_timestamp())::float8"
_jobs = JobManager(SyncPsycopgConnector())


class _Transaction(Transaction):
    for_update = " FOR NO KEY UPDATE"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__()
        self._connection = connection

    def rows(self, query: str, *values: object) -> list[Row]:
        cursor = self._connection.execute(_translated(query), values)
        return cursor.fetchall() if cursor.description else []

    def many(self, query: str, values: Iterable[Sequence[object]]) -> None:
        if batch := list(values):
            self._connection.cursor().executemany(_translated(query), batch)

    def enqueue(self, command: str, workspace: str) -> int | None:
        job = Job(
            queue=_QUEUE,
            lock=workspace,
            queueing_lock=None,
            task_name="workspace_command",
            task_kwargs={"command": command},
        )
        return _jobs.defer_job(job, connection=self._connection).id

    def dequeue(self, sandboxes: Sequence[str]) -> str | None:
        while True:
            job = self._engine("fetch_job", queues=[_QUEUE], worker_id=None)
            if job["id"] is None:
                return None
            command: str = job["args"]["command"]
            query = "SELECT status AS value FROM commands WHERE id = ?" + self.for_update
            if self.value(query, command) == "queued":
                return command
            # It was cancelled or deleted while it waited.
            self.release(job["id"])

    def release(self, job: int | None, *, again: bool = False) -> None:
        if again:
            unchanged = dict.fromkeys(("retry_at", "new_priority", "new_queue_name", "new_lock"))
            self._engine("retry_job", job_id=job, **unchanged)
        else:
            self._engine("finish_job", job_id=job, status="succeeded", delete_job=True)

    def _engine(self, query: str, **values: object) -> Row:
        return self._connection.execute(queries[query], values).fetchone()


def _translated(query: str) -> str:
    return query.replace("?", "%s").replace("{now}", _NOW)


def _configure(connection: psycopg.Connection[Any]) -> None:
    connection.execute(f"SET search_path = {SCHEMA}")
    # A worker that froze inside a transaction must not hold its workspace for ever.
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")


class PostgresDatabase(Database):
    serial = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"

    def __init__(self, url: str, connections: int) -> None:
        super().__init__()
        self._url = url
        self._options: dict[str, Any] = {
            "autocommit": True,
            "row_factory": dict_row,
            "connect_timeout": _CONNECT_SECONDS,
        }
        self._closed = threading.Event()
        try:
            with psycopg.connect(url, **self._options) as connection:
                self._prepare(connection)
            listener = self._subscribe()
        except psycopg.ProgrammingError as error:
            # For a malformed address, its message quotes the password.
            problem = error.diag.message_primary or "infrastructure.database.url is malformed"
            raise ExecutionConfigError(f"PostgreSQL can't be used: {problem}") from None
        except psycopg.Error as error:
            problem = str(error).splitlines()[0]
            raise ExecutionConfigError(f"PostgreSQL can't be used: {problem}") from None
        self._pool: ConnectionPool[Any] = ConnectionPool(
            url,
            kwargs=self._options,
            min_size=1,
            max_size=connections,
            timeout=_CONNECT_SECONDS,
            reconnect_timeout=_CONNECT_SECONDS,
            configure=_configure,
            check=ConnectionPool.check_connection,
            open=True,
        )
        threading.Thread(
            target=self._listen, args=(listener,), name="workbench-listen", daemon=True
        ).start()

    def _prepare(self, connection: psycopg.Connection[Any]) -> None:
        _configure(connection)
        with connection.transaction():
            tx = _Transaction(connection)
            tx.rows("SELECT pg_advisory_xact_lock(hashtext(?))", SCHEMA)
            if not tx.row("SELECT 1 FROM pg_namespace WHERE nspname = ?", SCHEMA):
                tx.rows(f"CREATE SCHEMA {SCHEMA}")
            if self._migrate(tx) == 0:
                connection.execute(SchemaManager.get_schema())

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        with self._pool.connection() as connection:
            tx = _Transaction(connection)
            if not write:
                yield tx
                return
            with connection.transaction():
                yield tx
                if tx.topics:
                    query = "SELECT pg_notify(?, topic) FROM unnest(?::text[]) AS topic"
                    tx.rows(query, SCHEMA, list(tx.topics))

    def _subscribe(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._url, **self._options)
        for channel in (SCHEMA, *get_channel_for_queues([_QUEUE])):
            connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
        return connection

    def _listen(self, connection: psycopg.Connection[Any] | None) -> None:
        while not self._closed.is_set():
            try:
                with connection or self._subscribe() as listener:
                    self._wake([WORK, STOP])
                    while not self._closed.is_set():
                        for notice in listener.notifies(timeout=1):
                            self._wake([notice.payload if notice.channel == SCHEMA else WORK])
            except psycopg.Error as error:
                logger.debug("Notifications are interrupted, and polling goes on: %s", cause(error))
                self._closed.wait(1)
            connection = None

    def close(self) -> None:
        self._closed.set()
        self._pool.close()
