"""The checks again, offline, on what was stored."""

from pathlib import Path

from workbench.harness.checks.grounding import GroundingCase
from workbench.harness.checks.verdicts import Grounding, SourceCheck, check_grounding, check_sources
from workbench.harness.contract.documents import Json, problem_type
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.spans import ContractSpan
from workbench.harness.errors import HarnessError
from workbench.harness.files import parse_records, read_bytes, read_object
from workbench.harness.records.record import ENVELOPE, RECORD, SPANS, WITHHELD, Record
from workbench.harness.site.sources import Sources


def _hash(document: object, path: Path) -> str:
    try:
        return digest(document)
    except ValueError as error:
        raise HarnessError(f"{path} is not valid JSON: {error}.") from None


class _Audit:
    """An envelope, with what lies beside it in a run's folder."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.answered = envelope = read_object(path)
        if not isinstance(envelope.get("outcome"), dict):
            raise HarnessError(f"{path} is not an envelope: it has no outcome.")
        self.hashes = {ENVELOPE: _hash(envelope, path)}
        self.record = Record.read(beside) if (beside := self.folder / RECORD).exists() else None
        if (kept := self.folder / WITHHELD).exists():
            withheld = read_object(kept)
            self.hashes[WITHHELD] = _hash(withheld, kept)
            self.answered = envelope | {
                k: withheld.get(k) for k in ("outcome", "payload", "evidence")
            }
        elif self.record is None and _was_withheld(envelope):
            raise HarnessError(f"The output of {path} was withheld, and {kept} is missing.")

    def alterations(self) -> list[str]:
        found = []
        for name, sealed in self.record.seal.items() if self.record else ():
            path = self.folder / Path(name).name
            if name not in self.hashes and not path.exists():
                found.append(f"I1: {name} is missing")
            elif (self.hashes.get(name) or _hash(_document(path), path)) != sealed:
                found.append(f"I1: {name} has changed since it was stored")
        return found


def _document(path: Path) -> object:
    return parse_records(read_bytes(path), path) if path.name == SPANS else read_object(path)


def _was_withheld(envelope: Json) -> bool:
    problem = envelope.get("problem")
    return isinstance(problem, dict) and problem.get("type") == problem_type("grounding-violation")


def alterations(envelope: Path) -> list[str]:
    return _Audit(envelope).alterations()


def lint_files(spans: Path, envelope: Path) -> Grounding:
    printed = parse_records(read_bytes(spans), spans)
    trace = [
        ContractSpan.from_json(each, f"{spans}, record {n},") for n, each in enumerate(printed, 1)
    ]
    audit = _Audit(envelope)
    audit.hashes[SPANS] = _hash(printed, spans)
    verdict = check_grounding(GroundingCase(audit.answered, trace))
    verdict.violations += audit.alterations()
    return verdict


def verify_file(envelope: Path, sources: Sources) -> SourceCheck:
    audit = _Audit(envelope)
    strict = audit.record is not None and audit.record.refuses_unresolved
    verdict = check_sources(audit.answered, sources, refuse_unresolved=strict)
    verdict.violations += audit.alterations()
    return verdict
