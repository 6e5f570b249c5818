"""A command's life in the database: queued, leased, started, and ended exactly once.

Transactions lock a workspace before its commands, and a command before its running job.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from workbench.db.sql import Row
from workbench.execution import audit
from workbench.execution.config import WorkerSettings
from workbench.execution.database import STOP, WORK, QueueDatabase, Transaction
from workbench.execution.errors import failed
from workbench.execution.inputs import Exec
from workbench.execution.manifest import Space
from workbench.execution.results import (
    CommandError,
    CommandInfo,
    CommandLimits,
    CommandOutcome,
    Status,
)
from workbench.sandbox import Stream

Piece = tuple[Stream, str]

CANCELLED = CommandOutcome(
    status="cancelled",
    exit_code=130,
    error=CommandError.of("COMMAND_CANCELLED", "The command was cancelled"),
)


class CommandSpec(BaseModel):
    """Stored as JSON, so a new field needs a default."""

    exec: Exec
    limits: CommandLimits
    conversation: str
    owner: str | None = None
    run: str | None = None
    tool_call: str | None = None


@dataclass(frozen=True)
class QueuedCommand:
    id: str
    workspace: str
    request: CommandSpec
    sandbox: str
    status: Status = "queued"
    attempts: int = 0
    started: bool = False
    job: int | None = None
    worker: str | None = None
    token: str | None = None

    @classmethod
    def of(cls, row: Row) -> "QueuedCommand":
        names = cls.__dataclass_fields__.keys() - {"request"}
        request = CommandSpec.model_validate_json(row["request"])
        return cls(request=request, **{name: row[name] for name in names})


class CommandProgress(NamedTuple):
    status: Status
    output: list[list[Piece]]
    outcome: CommandOutcome | None
    revision: int | None


class Commands:
    def __init__(self, database: QueueDatabase) -> None:
        self._database = database

    def _audit(self, tx: Transaction, event: str, command: QueuedCommand, **more: Any) -> None:
        request = command.request
        metadata = {
            "commandId": command.id,
            "workspaceId": command.workspace,
            "conversationId": request.conversation,
            "ownerId": request.owner,
            "runId": request.run,
            "toolCallId": request.tool_call,
            "workerId": command.worker,
            "status": command.status,
            "attempts": command.attempts,
            "timeoutSeconds": request.limits.timeout_seconds,
        }
        audit.record(self._database, tx, audit.COMMAND + event, metadata | more)

    def enqueue(
        self, tx: Transaction, space: Space, name: str, request: CommandSpec, sandbox: str
    ) -> None:
        """The caller has locked the workspace, so its commands are numbered in commit order."""
        tx.rows(
            "INSERT INTO commands (id, workspace, sandbox, request, status, job)"
            " VALUES (?, ?, ?, ?, 'queued', ?)",
            *(name, space.id, sandbox, request.model_dump_json(), tx.enqueue(name, space.id)),
        )
        self._audit(tx, "queued", QueuedCommand(name, space.id, request, sandbox))
        tx.topics.add(WORK)

    def claim(
        self, worker: str, sandboxes: Sequence[str], lease_seconds: float
    ) -> QueuedCommand | None:
        with self._database.write() as tx:
            if (name := tx.dequeue(sandboxes)) is None:
                return None
            row = tx.row(
                "UPDATE commands SET status = 'running', attempts = attempts + 1, worker = ?,"
                " token = ?, lease_until = {now} + ? WHERE id = ? RETURNING *",
                *(worker, secrets.token_hex(16), lease_seconds, name),
            )
            command = QueuedCommand.of(row)
            self._audit(tx, "running", command)
        return command

    def held(self, tx: Transaction, command: QueuedCommand) -> Status | None:
        """Lock it, and give its status; or None if its lease is lost."""
        query = "SELECT status FROM commands WHERE id = ? AND token = ?" + tx.for_update
        status: Status | None = tx.value(query, command.id, command.token)
        return status

    def renew(
        self, command: QueuedCommand, seconds: float, *, starting: bool = False
    ) -> Status | None:
        """Once it is marked as `starting`, it never runs again. None if its lease is lost."""
        with self._database.write() as tx:
            status: Status | None = tx.value(
                f"UPDATE commands SET lease_until = {{now}} + ?{', started = 1' * starting}"
                " WHERE id = ? AND token = ? RETURNING status",
                *(seconds, command.id, command.token),
            )
        return status

    def standing(self, worker: str) -> dict[str, Status]:
        """The statuses of a worker's commands, by the tokens of their leases."""
        with self._database.read() as tx:
            query = "SELECT token, status FROM commands WHERE outcome IS NULL AND worker = ?"
            return {row["token"]: row["status"] for row in tx.rows(query, worker)}

    def add_output(
        self, tx: Transaction, command: QueuedCommand, batches: Iterable[tuple[int, list[Piece]]]
    ) -> None:
        tx.many(
            "INSERT INTO output VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            [(command.id, number, json.dumps(pieces)) for number, pieces in batches],
        )
        tx.topics.add(command.id)

    def end(
        self,
        tx: Transaction,
        command: QueuedCommand,
        outcome: CommandOutcome,
        *,
        revision: int | None = None,
        event: str | None = None,
    ) -> None:
        """The caller has locked the command."""
        tx.rows(
            "UPDATE commands SET status = ?, outcome = ?, end_revision = ?, token = NULL,"
            " lease_until = NULL WHERE id = ?",
            *(outcome.status, outcome.model_dump_json(), revision, command.id),
        )
        if command.status != "queued":
            tx.release(command.job)
        timed_out = outcome.error and outcome.error.category == "timeout"
        event = event or ("timed_out" if timed_out else outcome.status)
        self._audit(tx, event, command, **audit.describe(outcome))
        tx.topics.add(command.id)
        if tx.row(
            "SELECT 1 FROM commands WHERE workspace = ? AND outcome IS NULL LIMIT 1",
            command.workspace,
        ):
            tx.topics.add(WORK)

    def cancel(self, name: str, conversation: str) -> Status:
        """Raises if it has ended, or is none of that conversation's."""
        with self._database.write() as tx:
            row = tx.row("SELECT * FROM commands WHERE id = ?" + tx.for_update, name)
            command = None if row is None else QueuedCommand.of(row)
            if command is None or command.request.conversation != conversation:
                raise failed(f"This conversation has no command {name}", reason="not_found")
            if command.status == "queued":
                self.end(tx, command, CANCELLED)
                return "cancelled"
            if command.status not in ("running", "cancelling"):
                raise failed(f"The command has ended already: {command.status}", reason="conflict")
            tx.rows("UPDATE commands SET status = 'cancelling' WHERE id = ?", name)
            tx.topics |= {STOP, name}
            return "cancelling"

    def recover(self, settings: WorkerSettings, spare: Collection[str | None] = ()) -> int:
        """Deal with commands whose leases have expired, except those with tokens to `spare`."""
        stale = "FROM commands WHERE outcome IS NULL AND lease_until < {now}"
        with self._database.read() as tx:
            query = f"SELECT id, token {stale} ORDER BY number LIMIT ?"
            found = tx.rows(query, settings.stale_recovery_limit)
        recovered = 0
        for name in (each["id"] for each in found if each["token"] not in spare):
            with self._database.write() as tx:
                if row := tx.row(f"SELECT * {stale} AND id = ?" + tx.for_update, name):
                    self._recover(tx, QueuedCommand.of(row), settings.max_attempts)
                    recovered += 1
        return recovered

    def _recover(self, tx: Transaction, command: QueuedCommand, max_attempts: int) -> None:
        if command.status == "cancelling":
            self.end(tx, command, CANCELLED, event="recovered_stale")
        elif command.started or command.attempts >= max_attempts:
            message = (
                "The worker was lost while the command ran. None of its changes were saved"
                if command.started
                else f"Its worker was lost {command.attempts} times before the command started"
            )
            error = CommandError.of("COMMAND_STALE", message, started=bool(command.started))
            self.end(
                tx, command, CommandOutcome(status="failed", error=error), event="recovered_stale"
            )
        else:
            tx.rows(
                "UPDATE commands SET status = 'queued', worker = NULL, token = NULL,"
                " lease_until = NULL WHERE id = ?",
                command.id,
            )
            tx.release(command.job, again=True)
            self._audit(tx, "recovered_stale", command, status="queued")
            tx.topics |= {WORK, command.id}

    def withdraw(self, tx: Transaction, workspace: str) -> None:
        """Cancel the open commands of a workspace that is being deleted."""
        query = "SELECT * FROM commands WHERE workspace = ? AND outcome IS NULL ORDER BY number"
        for row in tx.rows(query + tx.for_update, workspace):
            self.end(tx, QueuedCommand.of(row), CANCELLED)
        tx.topics.add(STOP)

    def progress(self, name: str, batches_seen: int) -> CommandProgress | None:
        """None if it was deleted."""
        with self._database.read() as tx:
            # First, since the last output is committed with the outcome.
            row = tx.row("SELECT status, outcome, end_revision FROM commands WHERE id = ?", name)
            query = "SELECT pieces FROM output WHERE command = ? AND number >= ? ORDER BY number"
            batches = tx.rows(query, name, batches_seen)
        if row is None:
            return None
        output = [json.loads(each["pieces"]) for each in batches]
        return CommandProgress(row["status"], output, _outcome(row), row["end_revision"])

    def of_workspace(self, tx: Transaction, workspace: str) -> list[CommandInfo]:
        query = "SELECT id, status, attempts, outcome FROM commands WHERE workspace = ?"
        infos = []
        for row in tx.rows(query + " ORDER BY number", workspace):
            outcome = _outcome(row) or CommandOutcome(status=row["status"])
            end = outcome.model_dump(include={"status", "exit_code", "error"})
            infos.append(CommandInfo(command_id=row["id"], attempts=row["attempts"], **end))
        return infos

    def unserved(self, workspace: str) -> Row | None:
        """The `id` and `sandbox` of the command whose turn it is, if no live worker can run it."""
        with self._database.read() as tx:
            return tx.row(
                "SELECT id, sandbox FROM commands WHERE number ="
                " (SELECT min(number) FROM commands WHERE workspace = ? AND outcome IS NULL)"
                " AND sandbox NOT IN (SELECT sandbox FROM workers WHERE alive_until > {now})",
                workspace,
            )

    def announce_worker(self, worker: str, sandboxes: Iterable[str], seconds: float) -> None:
        """It counts as alive for that long, and with no sandboxes as gone."""
        with self._database.write() as tx:
            tx.rows("DELETE FROM workers WHERE id = ?", worker)
            tx.many(
                "INSERT INTO workers VALUES (?, ?, {now} + ?)",
                [(worker, sandbox, seconds) for sandbox in sandboxes],
            )


def _outcome(row: Row) -> CommandOutcome | None:
    return CommandOutcome.model_validate_json(row["outcome"]) if row["outcome"] else None
