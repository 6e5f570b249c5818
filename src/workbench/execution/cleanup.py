"""Removing conversations, and the sweep for what has expired or was left behind."""

import logging
import time

from workbench.db.sql import Row
from workbench.execution import audit, manifest
from workbench.execution.backend import ExecutionBackend
from workbench.execution.database import Transaction
from workbench.execution.errors import cause, failed
from workbench.execution.objects import written_at

logger = logging.getLogger(__name__)

GRACE_SECONDS = 6 * 3600
"""An object is written before the commit that names it, so a young one may yet be named."""
MAX_HISTORY_BYTES = 512 * 1024 * 1024


def delete_conversation(
    backend: ExecutionBackend, conversation: str, *, expired: bool = False
) -> bool:
    """Its bytes, manifest and commands, with those of its forks and previews."""
    with backend.database.write() as tx:
        query = "SELECT id, area, owner, variant, expires_at < {now} AS due FROM workspaces"
        rows = tx.rows(f"{query} WHERE conversation = ? ORDER BY id{tx.for_update}", conversation)
        if not rows or (expired and not any(row["due"] and not row["variant"] for row in rows)):
            return False
        for row in rows:
            drop_workspace(backend, tx, row["id"])
    first = min(rows, key=lambda row: row["variant"])
    metadata = {"conversationId": conversation, "workspaceId": first["id"]}
    metadata |= {"ownerId": first["owner"], "reason": "expired" if expired else "deleted"}
    problem = None
    try:
        for area in {row["area"] for row in rows}:
            backend.objects.discard_area(area)
    except Exception as error:
        problem, metadata["errorType"] = cause(error), type(error).__name__
    with backend.database.write() as tx:
        event = "cleanup_failed" if problem else "cleaned_up"
        audit.record(backend.database, tx, f"execution_workspace.{event}", metadata)
    if problem:
        raise failed(
            f"The workspace is deleted, but some of its bytes are not ({problem}). "
            "The sweep will try again."
        )
    return True


def drop_workspace(backend: ExecutionBackend, tx: Transaction, workspace: str) -> None:
    """Its rows. Its objects may be shared, so they are left to the caller or the sweep."""
    if (space := manifest.space_by_id(tx, workspace, lock=True)) is None:
        return
    backend.commands.withdraw(tx, workspace)
    tx.rows("DELETE FROM workspaces WHERE id = ?", workspace)
    if not tx.row("SELECT 1 FROM workspaces WHERE area = ?", space.area):
        tx.rows("INSERT INTO retired_areas VALUES (?, {now}) ON CONFLICT DO NOTHING", space.area)


def sweep(backend: ExecutionBackend, history_seconds: float) -> None:
    """It touches only areas that this database knows, so a root may be shared with another."""
    with backend.database.write() as tx:
        tx.rows("DELETE FROM workers WHERE alive_until < {now} - ?", GRACE_SECONDS)
        expired = tx.rows("SELECT * FROM workspaces WHERE expires_at < {now}")
        past = tx.rows("SELECT DISTINCT workspace FROM files WHERE until IS NOT NULL")
        areas = tx.rows("SELECT area FROM workspaces UNION SELECT area FROM retired_areas")
    steps = (
        (expired, lambda row: _expire(backend, row)),
        (past, lambda row: _forget_history(backend, row["workspace"], history_seconds)),
        (areas, lambda row: _collect(backend, row["area"])),
    )
    for rows, step in steps:
        for row in rows:
            try:
                step(row)  # type: ignore[no-untyped-call]
            except Exception as error:
                logger.error("The sweep of a workspace failed: %s", cause(error))


def _expire(backend: ExecutionBackend, row: Row) -> None:
    if not row["variant"]:
        delete_conversation(backend, row["conversation"], expired=True)
        return
    with backend.database.write() as tx:
        query = "SELECT 1 FROM workspaces WHERE id = ? AND expires_at < {now}" + tx.for_update
        if tx.row(query, row["id"]):
            drop_workspace(backend, tx, row["id"])


def _forget_history(backend: ExecutionBackend, workspace: str, seconds: float) -> None:
    with backend.database.write() as tx:
        manifest.space_by_id(tx, workspace, lock=True)
        last = tx.value(
            "SELECT max(until) FROM (SELECT until, ended_at,"
            " sum(size) OVER (ORDER BY until DESC) AS newer FROM files"
            " WHERE workspace = ? AND until IS NOT NULL) AS past"
            " WHERE ended_at < {now} - ? OR newer > ?",
            *(workspace, seconds, MAX_HISTORY_BYTES),
        )
        if last is not None:
            tx.rows("DELETE FROM files WHERE workspace = ? AND until <= ?", workspace, last)
            tx.rows("UPDATE workspaces SET oldest_revision = ? WHERE id = ?", last, workspace)


def _collect(backend: ExecutionBackend, area: str) -> None:
    within = "workspace IN (SELECT id FROM workspaces WHERE area = ?)"
    with backend.database.read() as tx:
        in_use = tx.row("SELECT 1 FROM workspaces WHERE area = ?", area)
        query = f"SELECT key FROM files WHERE {within} UNION SELECT key FROM pins WHERE {within}"
        named = {row["key"] for row in tx.rows(query, area, area)}
    if in_use:
        before = time.time() - GRACE_SECONDS
        unnamed = (key for key in backend.objects.keys(area) if key not in named)
        backend.objects.discard(area, [key for key in unnamed if written_at(key) < before])
        return
    backend.objects.discard_area(area)
    with backend.database.write() as tx:
        tx.rows("DELETE FROM retired_areas WHERE area = ? AND at < {now} - ?", area, GRACE_SECONDS)
