"""The request, an agent's result and the envelope. `published/` holds their JSON Schemas."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from workbench.harness.contract.hashing import Canonicalisation
from workbench.harness.contract.ids import UUID7

CONTRACT_VERSION = "0.13.0"
NAMESPACE = "https://w3id.org/data-director"
IRI = r'^[A-Za-z][A-Za-z0-9+.-]*:[^\s<>"{}|\\^`]+$'

Json = dict[str, Any]
Mode = Literal["retrieval", "input_only", "none", "delegation"]
Status = Literal["succeeded", "abstained", "referred", "failed", "suspended"]
AbstainReason = Literal[
    "no_qualifying_resource",
    "no_candidates_retrieved",
    "registry_unavailable",
    "not_applicable",
    "insufficient_input",
    "capability_not_implemented",
    "outside_agent_scope",
]
ReferReason = Literal["requires_human_judgement", "policy_requires_approval", "outside_agent_scope"]
REASONS: dict[str, tuple[str, ...]] = {
    "abstained": get_args(AbstainReason),
    "referred": get_args(ReferReason),
}
WAITING = ("referred", "suspended")


def _with_zone(text: str) -> str:
    if datetime.fromisoformat(text).tzinfo is None:
        raise ValueError("needs a time zone, as in 2026-01-01T15:00:00Z")
    return text


Id = Annotated[str, Field(pattern=UUID7)]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Text = Annotated[str, Field(pattern=r"\S")]
Time = Annotated[
    str,
    Field(
        pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$",
        json_schema_extra={"format": "date-time"},
    ),
    AfterValidator(_with_zone),
]
Count = Annotated[int, Field(ge=0)]


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    def to_json(self) -> Json:
        return self.model_dump(exclude_none=True)


class Request(Document):
    """Asks one agent about one input. It can name neither a profile nor a principal."""

    invocation_id: Id
    agent_id: Text
    requirement_ids: list[Text] = []
    issued_at: Time
    input: Json
    conversation_id: Id | None = None
    parent_invocation_id: Id | None = None


class Principal(Document):
    """Whom the harness acts for."""

    principal_id: Annotated[str, Field(pattern=IRI)]
    name: Text
    principal_kind: Literal["person", "accountable_role"]
    assurance: Literal["asserted"]


class Ref(Document):
    """A citation: a source, and the hash of what it said."""

    source_id: Text
    content_hash: Hash


class Evidence(Ref):
    """A source that an answer rests on."""

    hash_algorithm: Literal["sha256"]
    canonicalisation: Canonicalisation
    source_uri: str | None = None
    retrieved_at: Time | None = None
    snapshot_ref: str | None = None
    content: Any = None


class Outcome(Document):
    status: Status
    statement: Text
    reason_code: AbstainReason | ReferReason | None = None
    referred_to: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_a_reason_of_its_status(cls, given: Any) -> Any:
        """Before the field's own check, whose error lists the codes of every status."""
        if isinstance(given, dict):
            reasons = REASONS.get(status := str(given.get("status")))
            if reasons and given.get("reason_code") not in reasons:
                raise ValueError(f"{status} needs a reason_code of {', '.join(reasons)}")
        return given

    @model_validator(mode="after")
    def _fits_its_status(self) -> Self:
        if self.reason_code and self.status not in REASONS:
            raise ValueError(f"{self.status} takes no reason_code")
        if (self.status == "referred") != (self.referred_to is not None):
            raise ValueError("referred, and no other status, needs referred_to")
        return self


class Problem(Document):
    type: Annotated[str, Field(pattern=r"^https://w3id\.org/data-director/problems/[a-z0-9-]+$")]
    title: Text
    http_status: Annotated[int, Field(ge=100, le=599)]
    detail: str
    instance: str | None = None
    resume_condition: Text | None = None
    resume_after: Time | None = None


def problem_type(slug: str) -> str:
    return f"{NAMESPACE}/problems/{slug}"


class Usage(Document):
    model_id: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class Answer(Document):
    """What a result and an envelope have in common."""

    outcome: Outcome
    payload: Json | None = None
    evidence: list[Evidence] = []
    problem: Problem | None = None

    @model_validator(mode="after")
    def _fits_its_status(self) -> Self:
        status = self.outcome.status
        if (status == "succeeded") != (self.payload is not None):
            raise ValueError("succeeded, and no other status, needs a payload")
        if (status in ("failed", "suspended")) != (self.problem is not None):
            raise ValueError("failed and suspended, and no other status, need a problem")
        if status == "suspended" and self.problem and not self.problem.resume_condition:
            raise ValueError("suspended needs problem.resume_condition")
        return self


class Result(Answer, Usage):
    """All that an agent supplies. Its usage may stand at the top, or under `telemetry`."""

    telemetry: Usage | None = None

    def usage(self) -> Json:
        own = self.model_dump(include=set(Usage.model_fields), exclude_none=True)
        return (self.telemetry.to_json() if self.telemetry else {}) | own


class Telemetry(Usage):
    trace_id: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    energy_estimate_j: float | None
    energy_method: Text


class Delegation(Document):
    delegated_invocation_id: Id
    delegated_agent_id: Text
    delegated_agent_version: Text
    delegated_status: Status
    content_hash: Hash


class Envelope(Answer):
    """The harness's account of one invocation."""

    invocation_id: Id
    agent_id: Text
    agent_version: Text
    completed_at: Time
    contract_version: Text
    grounding_mode: Mode
    policy_bundle_ref: Text
    policy_digest: Hash
    acting_for: Principal
    input_schema: Hash | None = None
    payload_schema: Hash | None = None
    telemetry: Telemetry
    requires_human_review: Literal[True]
    conversation_id: Id | None = None
    parent_invocation_id: Id | None = None
    delegations: list[Delegation] | None = None

    @model_validator(mode="after")
    def _names_its_payloads_schema(self) -> Self:
        if (self.payload is None) != (self.payload_schema is None):
            raise ValueError("payload and payload_schema come together")
        return self


def compatible(version: object) -> bool:
    """The same major version and, while that is 0, the same minor one."""
    ours = CONTRACT_VERSION.split(".")
    shared = 2 if ours[0] == "0" else 1
    return isinstance(version, str) and version.split(".")[:shared] == ours[:shared]
