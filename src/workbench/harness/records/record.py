"""`record.json` and `decision.json`. Stored formats: a new field needs a default."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from workbench.harness.checks.verdicts import Grounding, SourceCheck
from workbench.harness.contract.documents import Json
from workbench.harness.errors import HarnessError, faults
from workbench.harness.files import read_object

FORMAT = 1

REQUEST = "request.json"
ENVELOPE = "envelope.json"
SPANS = "spans.jsonl"
RECORD = "record.json"
DECISION = "decision.json"
WITHHELD = "withheld.json"
REJECTED = "rejected.json"


class StoredDocument(BaseModel):
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        document = read_object(path)
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise HarnessError(f"{path} has format {version}. Upgrade Workbench to read it.")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise HarnessError(f"{path} is damaged: {faults(error)}.") from None


class Decision(StoredDocument):
    invocation_id: str
    decision: Literal["approved", "denied"]
    decided_by: Json
    decided_at: str
    reason: str = ""
    resumed_as: str | None = None


class Record(StoredDocument):
    """What the harness knows of an invocation, beyond what the envelope has room for."""

    invocation_id: str
    run_id: str
    """Of its run in the journal."""
    root_span_id: str
    started_at: str
    action_class: str
    agent_called: bool
    agent_url: str | None = None
    grounding: Grounding
    sources: SourceCheck
    refuses_unresolved: bool
    approval: Decision | None = None
    """The decision that it was resumed by."""
    seal: dict[str, str]
    """By file name, the hash of each document as it was stored."""
