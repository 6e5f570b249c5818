"""A team's queue: Procrastinate's jobs, locks and notifications, in PostgreSQL.

Procrastinate's own queries run inside our transactions. So a job is deferred with its command,
fetched with its lease and finished with its files, and no crash can leave the two at odds.

Its worker loop is not used, since that fetches and finishes a job in transactions of its own. A
crash between two could free a workspace whose command has no final status, or leave a finished
one locked. Using its tables and queries directly is why the extra pins its major version.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workbench.db.errors import StoreError
from workbench.db.sql import Row
from workbench.execution.database import MIGRATIONS, STOP, WORK, QueueDatabase, Transaction
from workbench.util.extras import needs

with needs("postgres", "A PostgreSQL queue"):
    from procrastinate import SyncPsycopgConnector
    from procrastinate.jobs import Job
    from procrastinate.manager import JobManager, get_channel_for_queues
    from procrastinate.schema import SchemaManager
    from procrastinate.sql import queries
    from psycopg import sql
    from psycopg.rows import dict_row

    from workbench.db import postgres as server

logger = logging.getLogger(__name__)

_TOPICS = "workbench_execution"
_QUEUE = "workbench-execution"
_ACTION = "use the queue"
_jobs = JobManager(SyncPsycopgConnector())


class _Transaction(Transaction):
    def enqueue(self, command: str, workspace: str) -> int | None:
        job = Job(
            queue=_QUEUE,
            lock=workspace,
            queueing_lock=None,
            task_name="workspace_command",
            task_kwargs={"command": command},
        )
        return _jobs.defer_job(job, connection=self.sql.connection).id

    def dequeue(self, sandboxes: Sequence[str]) -> str | None:
        while True:
            job = self._engine("fetch_job", queues=[_QUEUE], worker_id=None)
            if job["id"] is None:
                return None
            command: str = job["args"]["command"]
            query = "SELECT status FROM commands WHERE id = ?" + self.for_update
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
        return (
            self.sql.connection.cursor(row_factory=dict_row)
            .execute(queries[query], values)
            .fetchone()
        )


def _update_engine(connection: server.Connection) -> None:
    """Procrastinate's queries need its tables as the installed release has them.

    It ships their migrations, and leaves it to its users to know which they have applied.
    """
    connection.execute("CREATE TABLE IF NOT EXISTS engine_migrations (name text PRIMARY KEY)")
    applied = {name for (name,) in connection.execute("SELECT name FROM engine_migrations")}
    if not applied:
        connection.execute(SchemaManager.get_schema())
    for script in sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql")):
        if script.name not in applied:
            if applied:
                connection.execute(script.read_bytes())
            connection.execute("INSERT INTO engine_migrations VALUES (%s)", (script.name,))


class PostgresQueue(QueueDatabase):
    """Its schema holds Procrastinate's tables too, apart from any of the team's own jobs."""

    def __init__(self, url: str, connections: int, *, waits: bool = False) -> None:
        super().__init__()
        self._server = server.PostgresDatabase(url, "execution", MIGRATIONS, waits=waits)
        self._connections = threading.Semaphore(connections)
        self._closed = threading.Event()
        with self._server.transaction(write=True) as tx:
            _update_engine(tx.connection)
        threading.Thread(
            target=self._listen, args=(self._subscribe(),), name="workbench-listen", daemon=True
        ).start()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        if self._closed.is_set():
            raise StoreError("The queue is closed")
        with self._connections, self._server.use(_ACTION) as session:
            tx = _Transaction(session)
            if not write:
                yield tx
                return
            with session.connection.transaction():
                # A worker that froze inside a transaction must not hold its workspace for ever.
                session.limit_idling()
                yield tx
                if tx.topics:
                    query = "SELECT pg_notify(?, topic) FROM unnest(?::text[]) AS topic"
                    tx.rows(query, _TOPICS, list(tx.topics))

    def _subscribe(self) -> server.Connection:
        connection = self._server.connect(_ACTION)
        with self._server.errors(_ACTION):
            for channel in (_TOPICS, *get_channel_for_queues([_QUEUE])):
                connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
        return connection

    def _listen(self, connection: server.Connection | None) -> None:
        while connection or not self._closed.is_set():
            try:
                with self._server.errors(_ACTION), connection or self._subscribe() as listener:
                    self._wake([WORK, STOP])
                    while not self._closed.is_set():
                        for notice in listener.notifies(timeout=1):
                            self._wake([notice.payload if notice.channel == _TOPICS else WORK])
            except StoreError as error:
                logger.debug("Notifications are interrupted, and polling goes on: %s", error)
                self._closed.wait(1)
            connection = None

    def close(self) -> None:
        self._closed.set()
        self._server.close()
