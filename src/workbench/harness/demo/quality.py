"""Reviews a metadata record for the fields that it lacks."""

from typing import Literal

from workbench.harness import Abstain, Call, agent
from workbench.harness.demo.base import VERSION, Closed

Severity = Literal["error", "warning", "info"]

_CRITERIA: dict[str, tuple[int, Severity]] = {
    "identifier": (3, "error"),
    "licence": (3, "error"),
    "title": (2, "error"),
    "description": (2, "warning"),
    "creators": (2, "warning"),
    "keywords": (1, "info"),
}


class MetadataRecord(Closed):
    identifier: str | None = None
    title: str | None = None
    description: str | None = None
    licence: str | None = None
    creators: list[str] | None = None
    keywords: list[str] | None = None


class Finding(Closed):
    criterion: str
    severity: Severity
    message: str
    derivation: Literal["template"] = "template"


class QualityReview(Closed):
    score: float
    findings: list[Finding]


@agent(
    "advisor.quality",
    version=VERSION,
    grounding="input_only",
    derivations={"findings.message": {"how": "template", "recorded_in": "derivation"}},
)
async def quality(record: MetadataRecord, call: Call) -> QualityReview:
    """Scores a metadata record by the weighted share of its fields that are filled in."""
    missing = [name for name in _CRITERIA if not "".join(getattr(record, name) or "").strip()]
    if len(missing) == len(_CRITERIA):
        raise Abstain("insufficient_input", "The record is empty, so there is nothing to review.")
    findings = [
        Finding(
            criterion=f"{name}_present",
            severity=severity if name in missing else "info",
            message=f"The field {name} is {'missing' if name in missing else 'present'}.",
        )
        for name, (_, severity) in _CRITERIA.items()
    ]
    weights = {name: weight for name, (weight, _) in _CRITERIA.items()}
    score = round(1 - sum(weights[name] for name in missing) / sum(weights.values()), 3)
    lacks = f"lacks: {', '.join(missing)}" if missing else "is complete"
    call.statement = f"The record scores {score:g}, and {lacks}."
    return QualityReview(score=score, findings=findings)
