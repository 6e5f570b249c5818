"""A span, as the JSON that OpenTelemetry's SDK prints."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import canonical
from workbench.harness.contract.ids import spell_time
from workbench.harness.errors import HarnessError, faults
from workbench.journal.ids import new_span_id

AGENT_ID = "dd.agent_id"
MODE = "dd.grounding_mode"
INPUT_HASH = "dd.input_hash"
OUTCOME = "dd.outcome"
SOURCE_ID = "dd.source_id"
CONTENT_HASH = "dd.content_hash"
MODEL_ID = "dd.model_id"
RECORDED_BY = "dd.recorded_by"
"""`harness` or `agent`. The harness sets it on every span, over whatever an agent put there."""


def _bare(text: str) -> str:
    return text.lower().removeprefix("0x")


def _storable(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 2200:
        raise ValueError("is not between 1970 and 2200")
    return moment


_TraceId = Annotated[str, Field(pattern=r"^(0x)?[0-9a-fA-F]{32}$"), AfterValidator(_bare)]
_SpanId = Annotated[str, Field(pattern=r"^(0x)?[0-9a-fA-F]{16}$"), AfterValidator(_bare)]
_Time = Annotated[AwareDatetime, AfterValidator(_storable)]


class _Context(BaseModel):
    trace_id: _TraceId
    span_id: _SpanId


class _Status(BaseModel):
    status_code: Literal["UNSET", "OK", "ERROR"] = "UNSET"
    description: str | None = None


class _Printed(BaseModel):
    name: str
    context: _Context
    parent_id: _SpanId | None = None
    start_time: _Time
    end_time: _Time
    status: _Status = _Status()
    attributes: Json | None = None
    events: list[Any] = []
    links: list[Any] = []


@dataclass
class ContractSpan:
    name: str
    trace_id: str
    parent_id: str | None
    attributes: Json = field(default_factory=dict)
    span_id: str = field(default_factory=new_span_id)
    start: datetime = field(default_factory=lambda: datetime.now(UTC))
    end: datetime | None = None
    error: str | None = None
    events: list[Any] = field(default_factory=list)
    links: list[Any] = field(default_factory=list)

    @classmethod
    def from_json(cls, document: object, where: str) -> Self:
        try:
            canonical(document)
            span = _Printed.model_validate(document)
        except ValidationError as error:
            raise HarnessError(f"{where} is not a span: {faults(error)}.") from None
        except (ValueError, RecursionError) as error:
            raise HarnessError(f"{where} is not a span: {error}.") from None
        failed = span.status.status_code == "ERROR"
        return cls(
            span.name,
            span.context.trace_id,
            span.parent_id,
            span.attributes or {},
            span.context.span_id,
            span.start_time,
            span.end_time,
            (span.status.description or "error") if failed else None,
            span.events,
            span.links,
        )

    @property
    def context(self) -> Json:
        return {
            "trace_id": f"0x{self.trace_id}",
            "span_id": f"0x{self.span_id}",
            "trace_state": "[]",
        }

    def to_json(self) -> Json:
        failure = {"status_code": "ERROR", "description": self.error}
        return {
            "name": self.name,
            "context": self.context,
            "kind": "SpanKind.INTERNAL",
            "parent_id": self.parent_id and f"0x{self.parent_id}",
            "start_time": spell_time(self.start),
            "end_time": spell_time(self.end or self.start),
            "status": failure if self.error else {"status_code": "OK"},
            "attributes": self.attributes,
            "events": self.events,
            "links": self.links,
            "resource": {"attributes": {}, "schema_url": ""},
        }

    def to_line(self) -> str:
        return json.dumps(self.to_json())

    def finish(self) -> None:
        self.end = max(self.start, datetime.now(UTC))

    def does(self, operation: str) -> bool:
        """`chat`, and also `chat gpt-5` as the GenAI conventions name it."""
        named = self.attributes.get("gen_ai.operation.name")
        return operation in (self.name.partition(" ")[0], named)

    @property
    def observed(self) -> bool:
        return self.attributes.get(RECORDED_BY) == "harness"
