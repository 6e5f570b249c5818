"""Connections to one component's tables in a PostgreSQL database, and their format.

Each component has the schema `workbench_<component>`, which is its connections' search path.
The pool is not psycopg's, which connects in threads of its own: those don't survive a fork, and
turn a wrong password or a stopped server into a long wait and an error without its cause.
"""

import os
import re
import selectors
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from hashlib import sha256
from typing import Any
from urllib.parse import quote, urlencode

from workbench.db.errors import ServerAwayError, StoreBusyError, StoreError
from workbench.db.migrations import Migration, is_readable, migrate
from workbench.db.outages import outage_of
from workbench.db.pooling import shares_sessions
from workbench.db.postgres_sql import PostgresSql
from workbench.util.extras import needs

with needs("postgres", "A store on PostgreSQL"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import TransactionStatus

Connection = psycopg.Connection[tuple[Any, ...]]
MissingReference = psycopg.errors.ForeignKeyViolation

_MOST_IDLE = 4
_RETRY_SECONDS = 0.1
# So that a server which vanishes without a word is noticed. The URL can override each.
_DEFAULTS: dict[str, Any] = {
    "application_name": "workbench",
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_BUSY = (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected)
_PREAMBLE = re.compile(r"^connection [\w ]+: connection to server .*? failed: (FATAL: +)?")
# A server's own message, whatever its language, or libpq's refusal of the settings.
_ANSWER = re.compile(r"failed: \w+:  |invalid .*value|server does not support SSL|certificate")
_PASSING = re.compile(
    r"is read-only|hot standby mode|the database system is|too many (?:clients|connections)"
    r"|connection slots|terminating connection|no more connections|server login|cannot connect"
)
# What tells one store from another, and where libpq looks if the URL doesn't say.
_IDENTITY = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "service": "PGSERVICE",
}


def without_password(url: str) -> str:
    """The URL as it may be shown: user, host, port and database."""
    parts = _parse(url)
    user = f"{parts['user']}@" if "user" in parts else ""
    port = f":{parts['port']}" if "port" in parts else ""
    return f"postgresql://{user}{parts.get('host', '')}{port}/{parts.get('dbname', '')}"


def public_url(url: str) -> str:
    """The URL with all its settings but the secret ones, which libpq may find elsewhere."""
    parts = sorted(_parse(url).items())
    public = [part for part in parts if not re.search("password|secret|scram", part[0])]
    return f"postgresql://?{urlencode(public, quote_via=quote)}"


def _parse(url: str) -> dict[str, Any]:
    rest = url.strip().partition("://")[2]
    # libpq would take a piece of such a password for the host, and quote it in its errors.
    if not re.search("[/@?]", rest.rpartition("@")[0]) and "\0" not in rest:
        try:
            parts = conninfo_to_dict(f"postgresql://{rest}")
        except (psycopg.Error, UnicodeError):
            pass  # Its message quotes the URL.
        else:
            if re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
                return parts
    raise StoreError(
        "The PostgreSQL URL can't be read. Its form is postgresql://user:password@host:port/name, "
        "with any of @ / ? % and spaces in the password percent-encoded."
    )


class PostgresDatabase:
    """Safe from any thread and over a fork. The first use connects, and migrates.

    With `waits`, a use that finds the server restarting waits for it.
    """

    def __init__(
        self, url: str, component: str, migrations: Sequence[Migration] = (), *, waits: bool = False
    ) -> None:
        self.shown = without_password(url)
        self.schema = f"workbench_{component}"
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url) | {"client_encoding": "utf8"}
        identity = [self._settings.get(key) or os.getenv(name) for key, name in _IDENTITY.items()]
        self.fingerprint = sha256(ascii(identity).encode()).hexdigest()[:16]
        """Names the store's local folder, so it is a stored format."""
        self._outage = outage_of(self.fingerprint)
        self._waits = waits
        self._component = component
        self._migrations = migrations
        self._migrated = self._has_sessions = False
        # By process, since a forked child must neither use nor close its parent's.
        self._idle: dict[int, list[Connection]] = {}
        weakref.finalize(self, _close_idle, self._idle)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shown!r}, {self._component!r})"

    def exists(self) -> bool:
        """Whether the component was ever set up there. This writes nothing."""
        if self._migrated:
            return True
        with self.errors("open the store"), self._pooled() as connection:
            return PostgresSql(connection, self.schema).format() > 0

    @contextmanager
    def use(self, action: str) -> Iterator[PostgresSql]:
        """A connection in autocommit mode. A failure is "Can't <action> at <URL>: <cause>"."""
        with self.errors(action), self._pooled() as connection:
            self._migrate(connection)
            yield PostgresSql(connection, self.schema)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[PostgresSql]:
        with self.use(f"use the {self._component}") as sql, sql.transaction(write=write):
            yield sql

    def compact(self, tables: str) -> None:
        with self.use(f"compact the {self._component}") as sql:
            sql.connection.execute(f"VACUUM FULL {tables}")

    def connect(self, action: str) -> Connection:
        """A connection outside the pool, for LISTEN or a session's locks. The caller closes it."""
        with self.errors(action):
            connection = self._open()
            try:
                self._migrate(connection)
            except BaseException:
                connection.close()
                raise
            return connection

    @contextmanager
    def errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            kind = StoreError
            if isinstance(error, _BUSY):
                kind = StoreBusyError
            elif _is_absence(error):
                kind = ServerAwayError
            # Not the details, which quote rows. Not chained: the error holds the password.
            cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
            raise kind(f"Can't {action} at {self.shown}: {_PREAMBLE.sub('', cause)}") from None

    def close(self) -> None:
        """Close the idle connections. Later use opens new ones."""
        _close_idle(self._idle)

    @contextmanager
    def _pooled(self) -> Iterator[Connection]:
        idle = self._idle.setdefault(os.getpid(), [])
        connection = _take_live(idle) or self._open_for_pool()
        try:
            yield connection
        finally:
            at_rest = connection.info.transaction_status == TransactionStatus.IDLE
            if at_rest and len(idle) < _MOST_IDLE:
                idle.append(connection)
            else:
                connection.close()

    def _open_for_pool(self) -> Connection:
        if self._outage.silent:
            raise psycopg.errors.ConnectionTimeout("connection timeout expired")
        while True:
            try:
                return self._open()
            except psycopg.Error as error:
                if not (self._waits and _is_absence(error) and self._outage.may_be_a_restart):
                    raise
            time.sleep(_RETRY_SECONDS)

    def _open(self) -> Connection:
        try:
            connection = psycopg.connect(autocommit=True, **self._settings)
        except psycopg.Error as error:
            self._outage.note(timed_out=isinstance(error, psycopg.errors.ConnectionTimeout))
            raise
        self._outage.end()
        try:
            self._refuse_shared_sessions(connection)
            connection.execute(
                f"SET search_path = {self.schema}; "
                "SET default_transaction_isolation = 'read committed'"
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def _refuse_shared_sessions(self, connection: Connection) -> None:
        connect = partial(psycopg.connect, autocommit=True, **self._settings)
        if not self._has_sessions and shares_sessions(connection, connect):
            raise StoreError(
                f"{self.shown} is a pooler in transaction or statement mode, through which locks "
                "and notifications go astray. Connect to the server itself, or use session mode "
                "(in PgBouncer: pool_mode = session)."
            )
        self._has_sessions = True

    def _migrate(self, connection: Connection) -> None:
        if not self._migrated:
            self._require_unicode(connection)
            what = f"The {self._component} of the store {self.shown}"
            sql = PostgresSql(connection, self.schema)
            try:
                migrate(sql, self._migrations, what=what)
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
                if not is_readable(sql, self._migrations):
                    raise
        self._migrated = True

    def _require_unicode(self, connection: Connection) -> None:
        """Or the first name in another script would hold up all of its writer's records."""
        encoding = connection.info.parameter_status("server_encoding")
        in_use = "SELECT 1 FROM pg_namespace WHERE starts_with(nspname, 'workbench_')"
        # SQL_ASCII keeps any bytes. A database that is in use has to go on opening.
        if encoding not in ("UTF8", "SQL_ASCII") and not connection.execute(in_use).fetchall():
            raise StoreError(
                f"The database {self.shown} is in {encoding}, which can't hold all text. "
                "Make one with: createdb -E UTF8 -T template0 --locale=C NAME"
            )


def has_component(url: str, component: str) -> bool:
    with closing(PostgresDatabase(url, component)) as database:
        return database.exists()


def _is_absence(error: psycopg.Error) -> bool:
    if not isinstance(error, psycopg.OperationalError):
        return False
    if error.sqlstate:
        return error.sqlstate.startswith(("08", "57P"))
    # A failure to connect has no code. A server that has answered has refused, unless it is
    # only starting, stopping or full, or a standby that has yet to take over.
    asked = error.pgconn is not None and (error.pgconn.used_password or error.pgconn.needs_password)
    answered = asked or _ANSWER.search(str(error))
    return not answered or _PASSING.search(str(error)) is not None


def _take_live(idle: list[Connection]) -> Connection | None:
    while True:
        try:
            connection = idle.pop()
        except IndexError:
            return None
        # A server speaks to an idle connection to say that it is going.
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            if not selector.select(0):
                return connection
        connection.close()


def _close_idle(idle: dict[int, list[Connection]]) -> None:
    while connection := _take_live(idle.get(os.getpid(), [])):
        connection.close()
