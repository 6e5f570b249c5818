"""Finds a pooler that passes one client's statements to several of the server's sessions."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

_ROUNDS = 3


def shares_sessions(connection: Any, connect: Callable[[], Any]) -> bool:
    """Session settings, advisory locks and LISTEN would then reach other clients, or nobody."""
    # A pooler makes up the process id that it gives its clients.
    if _session(connection) == connection.info.backend_pid:
        return False
    with closing(connect()) as other:
        seen = [(_session(connection), _session(other)) for _ in range(_ROUNDS)]
    return len(set(seen)) > 1 or seen[0][0] == seen[0][1]


def _session(connection: Any) -> int:
    [(pid,)] = connection.execute("SELECT pg_backend_pid()", prepare=False)
    return int(pid)
