"""The audit trail and telemetry. Both hold ids, counts and codes, and never text or content."""

import json
import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from workbench.execution.database import QueueDatabase, Transaction
from workbench.execution.errors import cause
from workbench.execution.results import CommandOutcome

logger = logging.getLogger(__name__)
telemetry = logging.getLogger("workbench.execution.telemetry")
"""At level INFO. A record's message is JSON, and its attribute `telemetry` the same as a dict."""

COMMAND = "workspace_command."
_IN_TELEMETRY = {COMMAND + "recovered_stale": COMMAND + "stale_recovered"}


def record(database: QueueDatabase, tx: Transaction, event: str, metadata: dict[str, Any]) -> None:
    """With the change that it tells of. If it can't be written, that change still is."""
    metadata = {key: value for key, value in metadata.items() if value is not None}
    tx.rows("SAVEPOINT audit")
    try:
        tx.rows(
            "INSERT INTO audit (at, event, conversation, metadata) VALUES ({now}, ?, ?, ?)",
            *(event, metadata["conversationId"], json.dumps(metadata)),
        )
    except Exception as error:
        tx.rows("ROLLBACK TO SAVEPOINT audit")
        problem = f"The audit event {event} could not be written ({cause(error)})"
        tx.after_commit.append(lambda: logger.error("%s: %s", problem, json.dumps(metadata)))
    if event.startswith(COMMAND):
        tx.after_commit.append(lambda: emit(database, _IN_TELEMETRY.get(event, event), metadata))


def emit(database: QueueDatabase, event: str, metadata: dict[str, Any]) -> None:
    if not telemetry.isEnabledFor(logging.INFO):
        return
    try:
        counts = dict.fromkeys(("queued", "running", "cancelling"), 0)
        with database.read() as tx:
            query = "SELECT status, count(*) AS n FROM commands WHERE outcome IS NULL GROUP BY 1"
            counts |= {row["status"]: row["n"] for row in tx.rows(query)}
        counts["total"] = sum(counts.values())
        data = {"event": event, "at": datetime.now(UTC).isoformat(), **metadata}
        data["activeCounts"] = counts
        telemetry.info("%s", json.dumps(data), extra={"telemetry": data})
    except Exception as error:
        # The handler that failed may get this record too.
        with suppress(Exception):
            logger.warning("Telemetry of %s failed: %s", event, cause(error))


def describe(outcome: CommandOutcome) -> dict[str, Any]:
    return {
        "status": outcome.status,
        "exitCode": outcome.exit_code,
        "durationMs": outcome.duration_ms,
        "changedFileCount": len(outcome.changed_files),
        "deletedFileCount": len(outcome.deleted_files),
        "skippedFileCount": len(outcome.skipped_files),
        "promotedArtifactCount": len(outcome.promoted_artifacts),
        "stdoutTruncated": outcome.truncated.stdout,
        "stderrTruncated": outcome.truncated.stderr,
        "errorCode": outcome.error and outcome.error.code,
        "errorCategory": outcome.error and outcome.error.category,
    }


def trail(database: QueueDatabase, conversation: str) -> list[dict[str, Any]]:
    with database.read() as tx:
        query = "SELECT at, event, metadata FROM audit WHERE conversation = ? ORDER BY number"
        rows = tx.rows(query, conversation)
    return [
        {"event": row["event"], "at": datetime.fromtimestamp(row["at"], UTC).isoformat()}
        | json.loads(row["metadata"])
        for row in rows
    ]
