"""The connection that a process keeps open: it holds its claims, and listens for notifications.

A claim is an advisory lock, which the server frees when the connection ends. If it ends while the
process lives, a thread connects again, and takes the claims back.
"""

import logging
import os
import selectors
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from hashlib import blake2b
from typing import Any

from workbench.db.errors import StoreBusyError, StoreError
from workbench.db.postgres import Connection, PostgresDatabase
from workbench.db.postgres_sql import PostgresSql

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 2.0

# So that the claims of a machine that vanishes without a word end within half a minute.
_KEEPALIVES = """
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 30000
"""
_LOCKED = """
    SELECT classid::bigint << 32 | objid::bigint FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_BACKEND = "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
_END_BACKEND = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %s AND backend_start = %s
"""


def _key(name: str) -> int:
    """A stored format, in effect: releases that share a server have to agree on it."""
    digest = blake2b(name.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


class LockConnection:
    """`on_return` is called on its thread, each time that it is connected after a failure."""

    def __init__(self, database: PostgresDatabase, on_return: Callable[[], None]) -> None:
        self._database = database
        self._on_return = on_return
        self._start_over()

    def _start_over(self) -> None:
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._socket = -1
        self._backend: tuple[Any, ...] | None = None
        self._wanted: set[str] = set()
        self._held: set[str] = set()
        self._listeners: dict[str, list[Callable[[str | None], None]]] = {}
        self._was_away = False
        self._stop: threading.Event | None = None

    def claim(self, name: str) -> None:
        """While the server is away this raises, and the claim is made once it is back."""
        if name in self._held:
            return
        with self._lock:
            self._wanted.add(name)
            with self._using("write to the store"):
                if name not in self._held:
                    self._wanted.discard(name)
                    raise StoreBusyError(f"Another process is writing the run {name}.")

    def release(self, name: str) -> None:
        """While the server is away, this does not wait for the thread that is trying it."""
        self._wanted.discard(name)
        if name in self._held:
            # A connection that fails takes its locks with it.
            with self._lock, suppress(StoreError), self._using("release a run"):
                pass

    def claimed(self, names: Collection[str]) -> set[str]:
        """Those that any process has claimed."""
        others = [name for name in names if name not in self._wanted]
        if not others:
            return set(names)
        with self._database.use("read the store") as sql:
            locked = {key for (key,) in sql.rows(_LOCKED)}
        return set(names).difference(name for name in others if _key(name) not in locked)

    def listen(self, channel: str, hear: Callable[[str | None], None]) -> None:
        """`hear` gets each payload, or None if some may have been missed. It must not block."""
        with self._lock:
            self._listeners.setdefault(channel, []).append(hear)
            with suppress(StoreError), self._using("listen for changes") as connection:
                connection.execute(f"LISTEN {channel}")

    def await_return(self) -> None:
        """For a caller that has found the server away."""
        self._was_away = True
        self._keep_up()

    def close(self) -> None:
        with self._lock:
            if self._stop:
                self._stop.set()
            if self._connection and self._held:
                # Closing alone frees them only a moment later.
                with suppress(StoreError), self._database.errors("release the runs"):
                    self._connection.execute("SELECT pg_advisory_unlock_all()")
            self._disconnect()
            self._wanted, self._listeners, self._stop = set(), {}, None

    def disown(self) -> None:
        """In a forked child, whose copy of the socket would keep a dead parent's claims alive."""
        if self._connection:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._socket, inheritable=False)
            self._connection.close()
        self._start_over()

    @contextmanager
    def _using(self, action: str) -> Iterator[Connection]:
        """With the lock held. Just what is wanted has been claimed, unless another has it."""
        self._keep_up()
        try:
            with self._database.errors(action):
                connection = self._connection or self._connect(action)
                self._take_claims(connection)
                yield connection
        except StoreBusyError:
            raise
        except BaseException:
            # Also after an interrupt, when nobody knows which locks were taken.
            self._disconnect()
            self._was_away = True
            raise

    def _connect(self, action: str) -> Connection:
        connection = self._connection = self._database.connect(action)
        self._socket = connection.fileno()
        connection.pgconn.notify_handler = self._notified
        connection.execute(_KEEPALIVES)
        if self._backend:
            # The server may not have noticed that the last connection is gone.
            connection.execute(_END_BACKEND, self._backend)
        self._backend = connection.execute(_BACKEND).fetchone()
        for channel in self._listeners:
            connection.execute(f"LISTEN {channel}")
        self._tell_all()
        return connection

    def _take_claims(self, connection: Connection) -> None:
        for name in self._held - self._wanted:
            self._held.discard(name)
            connection.execute("SELECT pg_advisory_unlock(%s)", (_key(name),))
        taken = []
        for name in self._wanted - self._held:
            [(got,)] = connection.execute("SELECT pg_try_advisory_lock(%s)", (_key(name),))
            if got:
                self._held.add(name)
                taken.append(name)
        if taken and self._was_away:
            # Followers may have seen these runs as interrupted meanwhile.
            sql = "SELECT announce(ARRAY(SELECT id FROM runs WHERE id IN :ids))"
            with suppress(StoreBusyError), self._database.errors("announce a run"):
                PostgresSql(connection, self._database.schema).rows(sql, ids=taken)

    def _disconnect(self) -> None:
        connection, self._connection, self._held = self._connection, None, set()
        if connection:
            connection.close()
            self._tell_all()

    def _tell_all(self) -> None:
        for listeners in self._listeners.values():
            for hear in listeners:
                hear(None)

    def _notified(self, notification: Any) -> None:
        for hear in self._listeners.get(notification.relname.decode(), ()):
            hear(notification.extra.decode())

    def _keep_up(self) -> None:
        if self._stop is None:
            stop = self._stop = threading.Event()
            thread = threading.Thread(
                target=self._attend, args=(stop,), name="workbench-presence", daemon=True
            )
            try:
                Context().run(thread.start)
            except RuntimeError:  # Python is exiting.
                self._stop = None

    def _attend(self, stop: threading.Event) -> None:
        pause = _FIRST_RETRY_SECONDS
        while not stop.is_set():
            try:
                self._hear_once(stop)
                pause = _FIRST_RETRY_SECONDS
            except (StoreError, OSError):
                logger.debug("The server can't be reached", exc_info=True)
                stop.wait(pause)
                pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    def _hear_once(self, stop: threading.Event) -> None:
        with self._lock:
            if stop.is_set():
                return
            with self._using("listen for changes") as connection:
                connection.pgconn.consume_input()
                while notification := connection.pgconn.notifies():
                    self._notified(notification)
            returned = self._was_away and self._wanted == self._held
            self._was_away &= not returned
            socket = self._socket
        if returned:
            self._on_return()
        with selectors.DefaultSelector() as selector:
            selector.register(socket, selectors.EVENT_READ)
            selector.select(_TICK_SECONDS)
