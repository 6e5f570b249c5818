"""A finished invocation, as its folder holds it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from workbench.harness.checks.verdicts import Citation
from workbench.harness.contract.documents import WAITING, Json
from workbench.harness.files import read_object
from workbench.harness.records.record import DECISION, RECORD, REQUEST, WITHHELD, Decision, Record


@dataclass(eq=False, repr=False)
class Invocation:
    """`envelope`, `request` and `payload` are plain JSON."""

    folder: Path
    envelope: Json

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def status(self) -> str:
        return str(self.envelope["outcome"]["status"])

    @property
    def payload(self) -> Json | None:
        return self.envelope.get("payload")

    @cached_property
    def request(self) -> Json:
        return read_object(self.folder / REQUEST)

    @cached_property
    def record(self) -> Record:
        return Record.read(self.folder / RECORD)

    @property
    def run_id(self) -> str:
        """Of its run in the journal."""
        return self.record.run_id

    @property
    def code(self) -> str:
        """The reason code, or else the name of the problem."""
        slug = self.envelope.get("problem", {}).get("type", "").rpartition("/")[2]
        return str(self.envelope["outcome"].get("reason_code") or slug)

    @property
    def answered(self) -> bool:
        """The agent gave a result, so that the checks had something to judge."""
        return self.record.agent_called and self.code != "agent-error"

    @property
    def violations(self) -> list[str]:
        return [*self.record.grounding.violations, *self.record.sources.violations]

    @property
    def citations(self) -> list[Citation]:
        return self.record.grounding.citations

    @property
    def withheld(self) -> Json | None:
        """What the agent answered, if that failed a check."""
        return read_object(self.folder / WITHHELD) if WITHHELD in self.record.seal else None

    @property
    def decision(self) -> Decision | None:
        path = self.folder / DECISION
        return Decision.read(path) if self.status in WAITING and path.exists() else None

    @property
    def waiting(self) -> bool:
        """It is referred or suspended, and nobody has decided yet."""
        return self.status in WAITING and self.decision is None

    def __repr__(self) -> str:
        envelope, outcome = self.envelope, self.envelope["outcome"]
        why = f" ({self.code})" if self.code else ""
        agent = f"{envelope['agent_id']}@{envelope['agent_version']}"
        lines = [f"{agent} {self.status}{why}: {outcome['statement']}"]
        detail = envelope.get("problem", {}).get("detail")
        if detail and detail != outcome["statement"] and not self.violations:
            lines.append(detail)
        if not (self.answered or self.violations):
            return "\n".join([*lines, "grounding and sources: no answer to check"])
        return "\n".join([*lines, str(self.record.grounding), str(self.record.sources)])
