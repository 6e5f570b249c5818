"""What became of an invocation, check by check, for a view. The journal keeps it as an event."""

from workbench.harness.checks.grounding import RULES_OF_MODE
from workbench.harness.contract.documents import Json
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import WITHHELD

_REFUSALS = ("agent-not-permitted", "action-class-mismatch")


def verdict_of(invocation: Invocation) -> Json:
    """The short fields come first, since a list of events shows only the start of each."""
    envelope, record = invocation.envelope, invocation.record
    outcome = envelope["outcome"]
    source_rules = ["S1", "S2", *["S3"] * record.refuses_unresolved]
    return {
        "status": invocation.status,
        "code": invocation.code,
        "checks": _checks(invocation),
        "broken": list(dict.fromkeys(each.partition(":")[0] for each in invocation.violations)),
        "invocation_id": invocation.id,
        "referred_to": outcome.get("referred_to"),
        "statement": outcome["statement"],
        "agent": f"{envelope['agent_id']}@{envelope['agent_version']}",
        "acting_for": envelope["acting_for"],
        "policy_bundle_ref": envelope["policy_bundle_ref"],
        "action_class": record.action_class,
        "input_class": invocation.request["input"].get("schema_class"),
        "withheld": WITHHELD in record.seal,
        "problem": envelope.get("problem") or None,
        "approval": record.approval.model_dump(exclude_none=True) if record.approval else None,
        "grounding": {
            "rules": ["G0", "E1", *RULES_OF_MODE[record.grounding.mode]],
            **record.grounding.model_dump(),
        },
        "sources": {"rules": source_rules, **record.sources.model_dump()},
    }


def _checks(invocation: Invocation) -> dict[str, str]:
    """Each is `passed`, `failed`, `referred`, or `skipped` if there was nothing for it to judge."""
    record = invocation.record
    # An agent may give its own result any of the gates' codes.
    gate = None if record.agent_called else invocation.code

    def judged(violations: list[str]) -> str:
        return "failed" if violations else "passed" if invocation.answered else "skipped"

    policy = "referred" if gate == "policy_requires_approval" else "passed"
    accepted = "failed" if gate == "input-not-accepted" else "passed"
    return {
        "policy": "failed" if gate in _REFUSALS else policy,
        "input": "skipped" if gate in _REFUSALS else accepted,
        "grounding": judged(record.grounding.violations),
        "sources": judged(record.sources.violations),
    }
