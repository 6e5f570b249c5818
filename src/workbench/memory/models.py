"""Memory entries, skills and filters."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from uuid import uuid4

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    model_validator,
)

MemoryType = Literal["semantic", "episodic", "procedural", "tool"]
Share = Annotated[float, Field(ge=0, le=1)]
# A naive time is local, as `datetime.now()` gives it.
Timestamp = Annotated[datetime, AfterValidator(lambda moment: moment.astimezone(UTC))]


def utc_now() -> datetime:
    return datetime.now(UTC)


class _Model(BaseModel):
    # Deferred, so that a workbench whose memory is never used doesn't pay for the validators.
    model_config = ConfigDict(defer_build=True)


class _StrictModel(_Model):
    model_config = ConfigDict(extra="forbid", validate_assignment=True)


class ToolCallSpec(_Model):
    """One step of a skill."""

    tool_name: str
    arguments: dict[str, Any] = {}
    notes: str = ""


class SkillExample(_Model):
    """An occasion on which a skill worked."""

    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    occurred_at: Timestamp = Field(default_factory=utc_now)


class Skill(_Model):
    """The shape of a procedural entry's `structured_content`."""

    name: str
    description: str
    trigger: str
    tool_sequence: list[ToolCallSpec] = []
    expected_outcome: str = ""
    success_examples: list[SkillExample] = []
    version: int = Field(default=1, ge=1)


class MemoryEntry(_StrictModel):
    """One thing remembered.

    Attributes:
        content: The text that is searched. A lone surrogate is stored as U+FFFD.
        id: By default, a UUID.
        memory_type: "semantic" (the default), "episodic", "procedural" or "tool".
        structured_content, metadata: Stored as JSON, so tuples come back as lists, and keys and
            dates as text. Other types are refused. A procedural entry's `structured_content` must
            have the shape of a `Skill`.
        confidence, reliability_score: From 0 to 1.
        embedding: A list of floats, or None.
        created_at, last_accessed: Converted to UTC. A naive time counts as local.
        scope: The user or project that it belongs to.
    """

    content: str
    id: str = Field(default_factory=lambda: str(uuid4()))
    memory_type: MemoryType = "semantic"
    structured_content: dict[str, Any] | None = None
    source_agent: str = "unknown"
    confidence: Share = 1.0
    reliability_score: Share = 1.0
    embedding: list[FiniteFloat] | None = None
    metadata: dict[str, Any] = {}
    created_at: Timestamp = Field(default_factory=utc_now)
    last_accessed: Timestamp = Field(default_factory=utc_now)
    access_count: int = Field(default=0, ge=0, lt=2**63)
    scope: str = ""
    """The user or project that it belongs to."""

    @model_validator(mode="after")
    def _procedural_content_is_a_skill(self) -> Self:
        if self.memory_type == "procedural" and self.structured_content is not None:
            Skill.model_validate(self.structured_content)
        return self


class MemoryFilter(_StrictModel):
    """Narrows a recall. All conditions must hold, and minimums are inclusive.

    `created_after` is inclusive. `metadata` names keys that must have these values. `skill_name`
    and `skill_min_version` narrow a procedural recall.
    """

    memory_type: MemoryType | None = None
    source_agent: str | None = None
    min_confidence: Share | None = None
    min_reliability: Share | None = None
    skill_name: str | None = None
    """For procedural recall only."""
    skill_min_version: int | None = None
    """For procedural recall only."""
    scope: str | None = None
    created_after: Timestamp | None = None
    """Inclusive."""
    created_before: Timestamp | None = None
    metadata: dict[str, JsonValue] | None = None
    """Keys that the entry's metadata must have, with these values."""
