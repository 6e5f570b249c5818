"""A call that runs live inside a replay works on a copy of the files as they then were."""

from collections.abc import Iterable
from typing import Any

from workbench.execution import manifest
from workbench.execution.backend import ExecutionBackend
from workbench.execution.errors import failed
from workbench.execution.manifest import ENTRY, PIN, WorkspaceAccess
from workbench.journal.records import EffectStarted, Record, SpanUpdated
from workbench.replay.replayer import Replayer

MARK = "workbench.files"
"""On the span of a call: its workspace, and the revisions before and after it."""
_KEEP_SECONDS = 7 * 24 * 3600


def mark(visit: WorkspaceAccess) -> dict[str, Any]:
    where = {"of": manifest.id_of("chat", visit.conversation), "workspace": visit.workspace}
    return {MARK: {**where, "before": visit.before, "after": visit.after}}


def divert(
    backend: ExecutionBackend, visit: WorkspaceAccess, replayer: Replayer, *, empty: bool = False
) -> None:
    """Point the visit at the replay's copy, which shares the bytes of the real files."""
    visit.variant, visit.keep_seconds = f"fork_{replayer.log.id}", _KEEP_SECONDS
    lookup = "SELECT id, revision FROM workspaces WHERE conversation = ? AND variant = ?"
    with backend.database.read() as tx:
        if empty or tx.row(lookup, visit.conversation, visit.variant):
            return
        real = tx.row(lookup, visit.conversation, "")
    now = (real["id"], real["revision"]) if real else (None, 0)
    workspace, revision = _point(replayer, visit.conversation) or now
    with backend.database.write() as tx:
        source = manifest.space_by_id(tx, workspace or "", lock=True)
        query = (
            "SELECT 1 FROM workspaces WHERE id = ? AND conversation = ? AND oldest_revision <= ?"
        )
        if not (source and tx.row(query, workspace, visit.conversation, revision)):
            if revision:
                raise failed(
                    "This call would run live, on the files as they were in the recorded run, and "
                    "those are not kept here. Fork at the conversation's first call instead.",
                    code="WORKSPACE_NOT_FOUND",
                )
            return
        if tx.row(lookup, visit.conversation, visit.variant):
            return
        visit.area = source.area
        copy = visit.enter(tx)
        tx.rows(
            f"INSERT INTO files (workspace, {ENTRY}) SELECT ?, {ENTRY} FROM files"
            " WHERE workspace = ? AND since <= ? AND (until IS NULL OR until > ?)",
            *(copy.id, source.id, revision, revision),
        )
        tx.rows(
            f"INSERT INTO pins (workspace, {PIN}, created_at)"
            f" SELECT ?, {PIN}, created_at FROM pins WHERE workspace = ?",
            *(copy.id, source.id),
        )
        query = "UPDATE workspaces SET revision = ?, oldest_revision = ? WHERE id = ?"
        tx.rows(query, revision, revision, copy.id)
        visit.before = revision


def _point(replayer: Replayer, conversation: str) -> tuple[str | None, int] | None:
    """The workspace and revision that the replay has got to, if the recording used any."""
    tape = replayer.tape
    played = list(replayer.journal.read(replayer.log.id))
    if served := _marks(played, conversation):
        last = served[-1][1]
        same = (each for _, each in served if each["workspace"] == last["workspace"])
        return last["workspace"], max(each["after"] for each in same)
    sources = (each.source for each in played if isinstance(each, EffectStarted))
    reached = max((tape.takes[s].start.seq for s in sources if s in tape.takes), default=0)
    recorded = _marks(tape.reader.read(tape.run_id), conversation)
    if ahead := next((each for seq, each in recorded if seq > reached), None):
        return ahead["workspace"], ahead["before"]
    return (recorded[-1][1]["workspace"], recorded[-1][1]["after"]) if recorded else None


def _marks(records: Iterable[Record], conversation: str) -> list[tuple[int, dict[str, Any]]]:
    of = manifest.id_of("chat", conversation)
    found = ((r.seq, r.attributes.get(MARK)) for r in records if isinstance(r, SpanUpdated))
    return [(seq, each) for seq, each in found if isinstance(each, dict) and each.get("of") == of]
