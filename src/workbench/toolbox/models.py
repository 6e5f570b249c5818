"""What the host and the runtime tell each other."""

from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_serializer, field_validator

Seconds = Annotated[float, Field(gt=0, le=86_400)]
Megabytes = Annotated[int, Field(gt=0)]

MAX_REQUEST_BYTES = 32 * 1024 * 1024
EVENTS_KEY = "workbench/events"
"""In a result's `_meta`: what the call caused, as pairs of event type and data."""
EXECUTION_KEY = "workbench/execution"
"""In the `_meta` of a library tool's result: its `ExecutionResult`, without the output."""
AGENT_KEY = "workbench/agent_id"
"""In the `_meta` of a call to a library tool: whose folder it runs in."""
PENDING_URI = "workbench://pending"
UNENFORCED_URI = "workbench://unenforced"

Events = list[tuple[str, dict[str, Any]]]


class _ObjectSchema(BaseModel, strict=True):
    """As much of JSON Schema as MCP clients insist on. One misfit would spoil the whole list."""

    type: Literal["object"] = "object"
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []
    dialect: str = Field("", alias="$schema")


class _Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any] = {}
    allowed_imports: set[str] = set()
    dependencies: list[str] = []
    timeout_s: Seconds = 5.0
    memory_mb: Megabytes = 128

    @field_validator("parameters")
    @classmethod
    def _describes_an_object(cls, schema: dict[str, Any]) -> dict[str, Any]:
        _ObjectSchema.model_validate(schema)
        return schema

    @field_serializer("allowed_imports", when_used="json")
    def _in_order(self, names: set[str]) -> list[str]:
        return sorted(names)

    @property
    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", **self.parameters}


class GeneratedToolSpec(_Tool):
    """`implementation` is the body of a function: it reads the dict `args`, and returns JSON."""

    implementation: str

    @property
    def implementation_hash(self) -> str:
        return sha256(self.implementation.encode(errors="replace")).hexdigest()


class PersistedTool(_Tool):
    """One version of a tool in a library, without its source."""

    version: int
    implementation_hash: str
    promoted_at: datetime
    promoted_from_agent: str | None
    invocation_count: int


class PendingTool(BaseModel):
    """A tool that has worked, and waits for an operator's approval."""

    spec: GeneratedToolSpec
    agent_id: str
    successes: int


class ExecutionResult(BaseModel):
    success: bool
    output: Any = None
    error: str | None = None
    stdout: str = ""
    duration_ms: float = 0.0


def failure(error: object) -> ExecutionResult:
    return ExecutionResult(success=False, error=str(error) or type(error).__name__)
