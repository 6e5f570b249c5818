"""What the checks found. These are stored, in `record.json`: a new field needs a default."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from workbench.harness.checks.grounding import (
    GroundingCase,
    Source,
    lint,
    objects,
    source_of,
    span_source,
)
from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import content_hash
from workbench.harness.errors import brief
from workbench.harness.site.sources import Sources


class Citation(BaseModel):
    """`observed` if the harness recorded the source, `self-reported` if only the agent did."""

    path: str
    source_id: str
    content_hash: str
    label: Literal["observed", "self-reported", "unsupported"]
    span_id: str | None = None


class Grounding(BaseModel):
    mode: str
    violations: list[str]
    citations: list[Citation]

    def __str__(self) -> str:
        if self.violations:
            return "\n  ".join([f"grounding: FAILED [{self.mode}]", *self.violations])
        labels = Counter(citation.label for citation in self.citations)
        counts = f"{labels['observed']} observed, {labels['self-reported']} self-reported"
        return f"grounding: passed [{self.mode}] citations: {counts}"


class SourceCheck(BaseModel):
    verified: list[str] = []
    unresolved: list[str] = []
    violations: list[str] = []

    def __str__(self) -> str:
        counts = f"sources: {len(self.verified)} verified, {len(self.unresolved)} unresolved"
        failed = f", {len(self.violations)} FAILED" if self.violations else ""
        return "\n  ".join([counts + failed, *self.violations])


def check_grounding(case: GroundingCase) -> Grounding:
    backing = {span_source(s): s for s in case.spans if s.observed and s.does("delegate")}
    backing |= case.retrieved
    if case.roots and case.mode != "retrieval":
        backing[case.input] = case.roots[0]

    def citation(path: str, source: Source) -> Citation:
        span = backing.get(source)
        return Citation(
            path=path,
            source_id=source[0],
            content_hash=source[1],
            label="unsupported" if not span else "observed" if span.observed else "self-reported",
            span_id=span.span_id if span else None,
        )

    cited = [citation(path, source) for path, source in case.citations]
    return Grounding(mode=case.mode, violations=lint(case), citations=cited)


def check_sources(envelope: Json, sources: Sources, *, refuse_unresolved: bool) -> SourceCheck:
    found = SourceCheck()
    retrieves = envelope.get("grounding_mode") == "retrieval"
    for item in objects(envelope.get("evidence")):
        source_id, stated = source_of(item)
        if not retrieves and source_id.startswith(("input:", "invocation:")):
            continue
        name, ref = brief(source_id, 120), item.get("snapshot_ref")
        if (snapshot := sources.get(ref) if isinstance(ref, str) else None) is None:
            found.unresolved.append(source_id)
            if refuse_unresolved:
                found.violations.append(f"S3: {name} has no pinned copy, which the profile demands")
        elif (record := snapshot.records.get(source_id)) is None:
            found.violations.append(f"S1: {ref} does not hold {name}")
        elif content_hash(record, str(item.get("canonicalisation"))) != stated:
            found.violations.append(f"S2: {name} in {ref} does not hash to {stated[:12]}")
        else:
            found.verified.append(source_id)
    return found
