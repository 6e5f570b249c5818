"""What the tools give. Commands and effects store these, so a new field needs a default."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Status = Literal["queued", "running", "cancelling", "completed", "failed", "cancelled"]
Category = Literal["runner_error", "timeout", "cancelled", "stale_lease", "internal_error"]

_SHOWN_PATHS = 5
_CATEGORIES: dict[str, Category] = {
    "COMMAND_TIMEOUT": "timeout",
    "COMMAND_IDLE_TIMEOUT": "timeout",
    "COMMAND_CANCELLED": "cancelled",
    "COMMAND_STALE": "stale_lease",
    "COMMAND_RUNNER_ERROR": "internal_error",
}


class ToolResult(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, populate_by_name=True)

    def as_json(self) -> dict[str, Any]:
        """As a model gets it: in camelCase, and without optional fields that are not set."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class FileInfo(ToolResult):
    path: str
    byte_size: int
    checksum: str
    mime_type: str | None = None


class ChangedFile(FileInfo):
    artifact_id: str | None = None


class PromotedArtifact(ToolResult):
    artifact_id: str
    path: str
    kind: str


class SkippedFile(ToolResult):
    path: str
    code: str
    message: str


class CommandError(ToolResult):
    code: str
    message: str
    category: Category
    details: dict[str, Any] | None = None

    @classmethod
    def of(cls, code: str, message: str, **details: Any) -> "CommandError":
        category = _CATEGORIES.get(code, "runner_error")
        return cls(
            code=f"WORKSPACE_{code}", message=message, category=category, details=details or None
        )


class CommandLimits(ToolResult):
    timeout_seconds: float
    idle_timeout_seconds: float
    max_stdout_bytes: int
    max_stderr_bytes: int
    max_workspace_bytes: int
    max_workspace_files: int


class Truncated(ToolResult):
    stdout: bool = False
    stderr: bool = False


class CommandOutcome(ToolResult):
    """How a command ended."""

    status: Status
    exit_code: int | None = None
    error: CommandError | None = None
    duration_ms: int = 0
    truncated: Truncated = Truncated()
    changed_files: list[ChangedFile] = []
    deleted_files: list[str] = []
    skipped_files: list[SkippedFile] = []
    promoted_artifacts: list[PromotedArtifact] = []
    missing_outputs: list[str] = []


class ExecResult(CommandOutcome):
    workspace_id: str
    command_id: str
    limits: CommandLimits
    stdout_preview: str
    stderr_preview: str

    @property
    def timed_out(self) -> bool:
        return self.error is not None and self.error.category == "timeout"

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"exitCode": self.exit_code}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """In a notebook it reads as in a terminal, and then says how it ended."""
        lines = []
        for text in (self.stdout_preview, self.stderr_preview):
            if text:
                lines.append(text.removesuffix("\n"))
        why = f": {self.error.message}" if self.error else ""
        lines.append(f"[{self.status} in {self.duration_ms:,} ms{why}]")
        for verb, paths in (
            ("changed", [each.path for each in self.changed_files]),
            ("deleted", self.deleted_files),
            ("skipped", [each.path for each in self.skipped_files]),
            ("promoted", [each.path for each in self.promoted_artifacts]),
        ):
            if paths:
                more = f" and {len(paths) - _SHOWN_PATHS:,} more" if paths[_SHOWN_PATHS:] else ""
                lines.append(f"[{verb} {', '.join(paths[:_SHOWN_PATHS])}{more}]")
        printer.text("\n".join(lines))


class PatchResult(ToolResult):
    workspace_id: str
    changed_files: list[FileInfo]
    deleted_files: list[str]


class ImportedFile(FileInfo):
    file_id: str
    filename: str


class ImportResult(ToolResult):
    workspace_id: str
    imported_files: list[ImportedFile]


class ListedFile(FileInfo):
    updated_at: str
    last_command_id: str | None = None
    promoted_artifacts: list[PromotedArtifact] | None = None


class ListResult(ToolResult):
    workspace_id: str
    files: list[ListedFile]


class ReadResult(ToolResult):
    workspace_id: str
    path: str
    byte_size: int
    mime_type: str | None = None
    encoding: Literal["utf-8"] = "utf-8"
    content_preview: str
    truncated: bool


class PreviewImage(ToolResult):
    source_artifact_id: str
    image_artifact_id: str
    mime_type: str
    page: int | None = None
    data: bytes = Field(repr=False)


class PreviewWarning(ToolResult):
    code: str
    message: str


class PreviewResult(ToolResult):
    artifact_id: str
    status: Literal["ready", "pending", "failed", "unsupported"]
    max_images: int
    images: list[PreviewImage] = []
    warnings: list[PreviewWarning] = []
    error_code: str | None = None

    def as_json(self) -> dict[str, Any]:
        """Without the pictures' bytes, which go to a model as images."""
        return self.model_dump(
            by_alias=True, exclude_none=True, exclude={"images": {"__all__": {"data"}}}
        )


class PromoteResult(FileInfo):
    artifact_id: str
    kind: str
    filename: str


class UploadResult(ToolResult):
    file_id: str
    filename: str
    byte_size: int
    checksum: str
    mime_type: str | None = None


class CommandInfo(ToolResult):
    command_id: str
    status: Status
    attempts: int
    exit_code: int | None = None
    error: CommandError | None = None


class DeleteResult(ToolResult):
    deleted: bool
