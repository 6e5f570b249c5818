"""A line for each stored invocation, whichever process stored it."""

import logging
import threading

from workbench.harness.contract.documents import Json
from workbench.harness.contract.ids import is_id
from workbench.harness.errors import CallerError, HarnessError, brief
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import DECISION
from workbench.harness.records.store import RunStore

logger = logging.getLogger(__name__)

DAMAGE = (HarnessError, LookupError, TypeError, AttributeError)
"""What reading a record raises, if its files were edited out of shape."""

_LINKS = ("conversation_id", "parent_invocation_id")
_TITLE_LENGTH = 120


class InvocationIndex:
    """An envelope never changes, so each is read once."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._rows: dict[str, Json] = {}
        self._damaged: set[str] = set()
        self._lock = threading.Lock()

    def rows(self) -> list[Json]:
        """Newest first."""
        folder = self._store.folder
        with self._lock:
            names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
            rows = {name: row for name, row in self._rows.items() if name in names}
            for name in filter(is_id, names - rows.keys()):
                if row := self._read(name):
                    rows[name] = row
            for name, row in rows.items():
                if row["waiting"] and (folder / name / DECISION).exists():
                    rows[name] = self._read(name) or row | {"waiting": False}
            self._rows = rows
        return sorted(rows.values(), key=lambda row: row["completed_at"], reverse=True)

    def _read(self, name: str) -> Json | None:
        try:
            return _row(self._store.get(name))
        except CallerError:  # It is still running.
            return None
        except DAMAGE as error:
            if name not in self._damaged:
                self._damaged.add(name)
                logger.warning("Invocation %s is damaged, and is not listed: %s", name, error)
            return None


def _row(invocation: Invocation) -> Json:
    envelope, said = invocation.envelope, invocation.request["input"].get("message_text")
    row = {
        "invocation_id": invocation.id,
        "agent_id": envelope["agent_id"],
        "agent_version": envelope["agent_version"],
        "status": invocation.status,
        "statement": brief(envelope["outcome"]["statement"]),
        "run_id": invocation.run_id,
        "started_at": invocation.record.started_at,
        "completed_at": str(envelope["completed_at"]),
        "waiting": invocation.waiting,
    }
    if decision := invocation.decision:
        row["decision"] = decision.decision
    if isinstance(said, str):
        row["message_text"] = brief(said, _TITLE_LENGTH)
    return row | {key: str(envelope[key]) for key in _LINKS if key in envelope}
