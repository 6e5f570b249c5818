"""A tool call as an effect with a span, its output as events, and promotions as artifacts."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from opentelemetry.trace import get_current_span
from pydantic import ValidationError

from workbench.calls.call import Attributes, Call
from workbench.calls.recording import RecordingContext
from workbench.execution.commands import CommandProgress
from workbench.execution.config import TOOL_PREFIX
from workbench.execution.errors import ExecutionError, problems
from workbench.execution.inputs import Input
from workbench.execution.manifest import Pin
from workbench.execution.output import STREAMS
from workbench.execution.results import ExecResult, Status, ToolResult
from workbench.interop.streamed_text import StreamedText
from workbench.values.pictures import picture_type
from workbench.values.redaction import Redactor
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.workspace import Workspace

R = TypeVar("R", bound=ToolResult)

TOOL = "workbench.tool"
STATUS = "workbench.command.status"
OUTCOME = "workbench.command.outcome"

_TITLE_LENGTH = 80
_FILES_SHOWN = 50
_PREAMBLE = re.compile(r"\s*(#|set -\w+( pipefail)?\s*$|$)")
_UNFIT_FOR_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\\:]")
_ARTIFACT_TYPES = {
    **dict.fromkeys((".py", ".js", ".ts", ".sh", ".sql", ".r"), ArtifactType.CODE),
    **dict.fromkeys((".csv", ".tsv"), ArtifactType.CSV),
    ".json": ArtifactType.JSON,
    ".md": ArtifactType.MARKDOWN,
}


async def perform(
    recording: RecordingContext,
    tool: str,
    conversation: str,
    given: Input,
    kind: type[R],
    run: Callable[[], Awaitable[R]],
) -> R:
    """The effect holds the result as plain data, so that it outlasts the names of classes."""
    shown = given.model_dump(by_alias=True, exclude_defaults=True)
    arguments = {"conversation": conversation, **shown}
    call = _WorkspaceCall(TOOL_PREFIX + tool, arguments, recording=recording)
    call.result_type = kind
    call.title = _title(shown["command"], recording.journal.redactor) if tool == "exec" else None

    async def stored() -> dict[str, Any]:
        return (await run()).model_dump()

    return kind.model_validate(await call.arun(stored))


class _WorkspaceCall(Call):
    kind, span_kind = "tool", "tool"
    result_type: type[ToolResult]

    def describe(self) -> Attributes:
        shown = dict(self.arguments)
        return {
            "gen_ai.conversation.id": shown.pop("conversation"),
            "input": shown,
            TOOL: self.name,
        }

    def describe_result(self, result: Any) -> Attributes:
        return {"output": _comparable(self.result_type.model_validate(result))}

    def failure_in(self, result: Any) -> str | None:
        failed = issubclass(self.result_type, ExecResult) and result["error"]
        return failed["message"] if failed else None

    def from_override(self, value: Any) -> Any:
        try:
            return self.result_type.model_validate(value).model_dump()
        except ValidationError as error:
            wanted = self.result_type.__name__
            raise TypeError(f"The override is no {wanted}: {problems(error)}") from None


def _comparable(result: ToolResult) -> dict[str, Any]:
    """Without what differs between two runs that did the same."""
    steady = result.as_json().items()
    noise = ("workspaceId", "commandId", "durationMs", "limits")
    return {key: value for key, value in steady if key not in noise and value != []}


def _title(command: str, redactor: Redactor) -> str:
    # Redacted before it is cut, since the start of a secret matches no pattern.
    lines = redactor.text(command).strip().splitlines()
    first, *rest = [line for line in lines if not _PREAMBLE.match(line)] or lines or [""]
    first = first.strip()
    return f"$ {first[:_TITLE_LENGTH]}{' …' if rest or len(first) > _TITLE_LENGTH else ''}"


class _Unpaced(StreamedText):
    """The worker has batched the output. Holding back more would reorder the two streams."""

    @property
    def is_pausing(self) -> bool:
        return False


class Transcript:
    """Gathers a command's output, and adds it to the current span as it comes."""

    def __init__(self, redactor: Redactor) -> None:
        self._span = get_current_span()
        self._texts: dict[str, list[str]] = {stream: [] for stream in STREAMS}
        self._streams = {stream: _Unpaced(redactor) for stream in STREAMS}
        self._status: Status | None = None

    def text(self, stream: str) -> str:
        return "".join(self._texts[stream])

    def add(self, progress: CommandProgress) -> None:
        # The first look comes before any worker's, so "queued" then would only flicker.
        if self._status and progress.status != self._status and not progress.outcome:
            self._span.set_attribute(STATUS, progress.status)
        self._status = progress.status if self._status else "running"
        for batch in progress.output:
            for stream, text in batch:
                self._texts[stream].append(text)
                self._show(stream, self._streams[stream].add(text))

    def _show(self, stream: str, text: str) -> None:
        if text:
            self._span.add_event(stream, {"text": text})

    def flush(self) -> None:
        for stream, held in self._streams.items():
            if self._texts[stream]:
                self._show(stream, held.rest())

    def end(self, result: ExecResult) -> None:
        """What the command's pane shows, which must be brief."""
        files: list[dict[str, Any]] = [
            {"path": each.path, "size": each.byte_size, "promoted": bool(each.artifact_id)}
            for each in sorted(result.changed_files, key=lambda each: not each.artifact_id)
        ]
        files += [{"path": path, "deleted": True} for path in result.deleted_files]
        files += [{"path": each.path, "skipped": each.message} for each in result.skipped_files]
        outcome = {
            "command": result.command_id,
            "status": result.status,
            "exit_code": result.exit_code,
            "category": result.error and result.error.category,
            "truncated": [name for name, cut in result.truncated if cut],
            "file_count": len(files),
            "files": files[:_FILES_SHOWN],
        }
        self._span.set_attributes({STATUS: result.status, OUTCOME: outcome})  # type: ignore[dict-item]


def keep_as_artifacts(
    artifacts: Workspace, conversation: str, promoted: Iterable[tuple[Pin, bytes]]
) -> None:
    """Each goes under its conversation's name, at its path in the workspace."""
    folder = conversation.replace("/", "_").strip(". ")[:60] or "_"
    for pin, data in promoted:
        path = posixpath.join(folder, posixpath.dirname(pin.path or ""), pin.filename)
        content: str | bytes = data
        kind = ArtifactType.IMAGE if picture_type(data) else None
        if not kind and b"\0" not in data:
            with suppress(UnicodeDecodeError):
                content = data.decode()
                kind = _ARTIFACT_TYPES.get(posixpath.splitext(path)[1].lower(), ArtifactType.TEXT)
        name = _UNFIT_FOR_A_NAME.sub("_", path)
        try:
            artifacts.write(name, content, kind)
        except Exception as error:
            message = f"{pin.path} is promoted, but could not be added to the artifacts: {error}"
            raise ExecutionError("handler_failed", message, {"artifactId": pin.id}) from error
