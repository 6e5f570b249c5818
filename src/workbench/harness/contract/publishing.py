"""Writes `published/`: `python -m workbench.harness.contract.publishing`."""

import json
from pathlib import Path

from workbench.harness.contract.documents import REASONS, Envelope, Json, Request, Result
from workbench.harness.contract.draft7 import draft7
from workbench.harness.contract.spec import AgentSpec

PUBLISHED = Path(__file__).with_name("published")


def _status(*statuses: str) -> Json:
    return {"properties": {"status": {"enum": list(statuses)}}}


def _only_with(condition: Json, *keys: str) -> Json:
    return {
        "if": condition,
        "then": {
            "required": list(keys),
            "properties": {k: {"not": {"type": "null"}} for k in keys},
        },
        "else": {"properties": {key: {"type": "null"} for key in keys}},
    }


def _answer(schema: Json, *with_payload: str) -> Json:
    """Adds what each status needs, which the models check in code."""

    def outcome(*statuses: str) -> Json:
        return {"properties": {"outcome": _status(*statuses)}}

    schema["definitions"]["Outcome"]["allOf"] = [
        _only_with(_status(*REASONS), "reason_code"),
        _only_with(_status("referred"), "referred_to"),
        *(
            {"if": _status(status), "then": {"properties": {"reason_code": {"enum": list(codes)}}}}
            for status, codes in REASONS.items()
        ),
    ]
    resumable = {"properties": {"problem": {"required": ["resume_condition"]}}}
    schema["allOf"] = [
        _only_with(outcome("succeeded"), "payload", *with_payload),
        _only_with(outcome("failed", "suspended"), "problem"),
        {"if": outcome("suspended"), "then": resumable},
    ]
    return schema


def contract_schemas() -> dict[str, Json]:
    return {
        "request.schema.json": draft7(Request),
        "result.schema.json": _answer(draft7(Result)),
        "envelope.schema.json": _answer(draft7(Envelope), "payload_schema"),
        "agent-spec.schema.json": draft7(AgentSpec),
    }


if __name__ == "__main__":
    PUBLISHED.mkdir(exist_ok=True)
    for name, schema in contract_schemas().items():
        (PUBLISHED / name).write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
