"""`wb.execution(…)`: one conversation's shell and files."""

from __future__ import annotations

import asyncio
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec
from pydantic import ValidationError

from workbench.execution import audit, files, inputs, results
from workbench.execution.backend import ExecutionBackend
from workbench.execution.config import (
    TOOL_NAMES,
    TOOL_PREFIX,
    ConfigSource,
    ExecutionLimits,
    load_deployment,
)
from workbench.execution.errors import (
    ExecutionConfigError,
    ExecutionError,
    failed,
    invalid,
    problems,
)
from workbench.execution.hub import Hub
from workbench.execution.manifest import WorkspaceAccess
from workbench.execution.session import WorkspaceSession, replayer_here
from workbench.execution.tools import TOOLS
from workbench.sandbox import Provider
from workbench.values.paths import expanded

if TYPE_CHECKING:
    from pydantic_ai.toolsets import FunctionToolset

    from workbench.execution.mcp_server import McpEndpoint

I = TypeVar("I", bound=inputs.Input)  # noqa: E741
R = TypeVar("R", bound=results.ToolResult)

_MAX_ID = 255


class ExecutionWorkspace:
    """Every tool raises `ExecutionError` if it can't do what it is asked.

    Entering it with `async with` checks that the sandbox works. Leaving cancels the commands
    that are still running, and keeps the files.
    """

    def __init__(
        self,
        hub: Hub,
        conversation_id: str,
        *,
        sandbox: str | Provider | None = None,
        limits: ExecutionLimits | None = None,
        config: ConfigSource | None = None,
        agent: str | None = None,
        owner: str | None = None,
    ) -> None:
        _check_id("conversation_id", conversation_id)
        if owner is not None:
            _check_id("owner", owner)
        self.conversation_id = conversation_id
        self.tool_names: tuple[str, ...] = TOOL_NAMES
        if config is None:
            if agent is not None:
                raise ExecutionConfigError("`agent` names an entry of a `config`, so give that too")
            bounds = ExecutionLimits.model_validate(limits or {})
            self._session = WorkspaceSession(hub, conversation_id, sandbox, bounds, owner)
            return
        if sandbox is not None or limits is not None:
            raise ExecutionConfigError("With `config`, the file sets the sandbox and the limits")
        deployment = load_deployment(config)
        self.tool_names = tuple(deployment.config.tools_of(agent))
        bounds = deployment.config.execution_workspaces.limits
        self._session = WorkspaceSession(hub, conversation_id, deployment, bounds, owner)

    @property
    def limits(self) -> ExecutionLimits:
        return self._session.limits

    def __repr__(self) -> str:
        return f"<ExecutionWorkspace {self.conversation_id!r}>"

    async def __aenter__(self) -> Self:
        # A replay may need no sandbox at all.
        if not replayer_here():
            await self._session.in_line(self._session.connect)
        return self

    async def __aexit__(self, *error: object) -> None:
        await asyncio.shield(self._session.in_line(self._session.abandon_all))

    async def exec(
        self,
        command: str,
        *,
        cwd: str | None = None,
        timeout_seconds: float | None = None,
        expected_outputs: Iterable[str | Mapping[str, Any]] = (),
    ) -> results.ExecResult:
        """Run Bash in `/workspace`. A command that fails or times out is a result, not an error.

        An expected output is a path, or a mapping with `path`, `kind` and `promote`.

        Stdin is closed. A command has at most 65,536 characters, and 32 expected outputs.
        """
        given = self._checked(
            "exec",
            inputs.Exec,
            command=command,
            cwd=cwd,
            timeout_seconds=timeout_seconds,
            expected_outputs=_mappings(expected_outputs, "path"),
        )
        if (given.timeout_seconds or 0) > (most := self.limits.max_timeout_seconds):
            raise invalid(f"timeoutSeconds: at most {most:g} are allowed")
        session = self._session
        return await session.perform(
            "exec", given, results.ExecResult, lambda visit: session.exec(visit, given)
        )

    async def apply_patch(self, patch: str) -> results.PatchResult:
        """Apply a unified diff of at most 256 KiB, whole or not at all."""
        given = self._checked("apply_patch", inputs.ApplyPatch, patch=patch)
        return await self._on_files("apply_patch", given, results.PatchResult, files.apply_patch)

    async def import_files(
        self, files: Iterable[results.UploadResult | str | Mapping[str, Any]]
    ) -> results.ImportResult:
        """Copy up to 16 uploads in, by default to `inputs/`.

        Each is an upload, its id, or a mapping with `file_id` and `path`.
        """
        listed = [files] if isinstance(files, results.UploadResult | str | Mapping) else files
        ids = [each.file_id if isinstance(each, results.UploadResult) else each for each in listed]
        given = self._checked("import_files", inputs.ImportFiles, files=_mappings(ids, "file_id"))
        return await self._on_files("import_files", given, results.ImportResult, _import_files)

    async def list_files(self) -> results.ListResult:
        """Each file's size, SHA-256, type, last command and artifacts."""
        given = self._checked("list_files", inputs.ListFiles)
        return await self._on_files("list_files", given, results.ListResult, files.list_files)

    async def read_file(self, path: str) -> results.ReadResult:
        """The first 16 KiB of a UTF-8 text file of at most 128 KiB."""
        given = self._checked("read_file", inputs.ReadFile, path=path)
        return await self._on_files("read_file", given, results.ReadResult, files.read_file)

    async def preview_images(
        self,
        *,
        artifact_id: str | None = None,
        path: str | None = None,
        paths: Sequence[str] | None = None,
        max_images: int = 12,
        pages: Sequence[int] | None = None,
        slides: Sequence[int] | None = None,
        sheets: Sequence[str] | None = None,
        ranges: Sequence[str] | None = None,
    ) -> results.PreviewResult:
        """Up to 12 images by path, or the pages of a promoted PDF, DOCX, PPTX or XLSX file."""
        lists = {"paths": paths, "pages": pages, "slides": slides}
        lists |= {"sheets": sheets, "ranges": ranges}
        given = self._checked(
            "preview_images",
            inputs.PreviewImages,
            artifact_id=artifact_id,
            path=path,
            max_images=max_images,
            **{key: list(v) if isinstance(v, tuple | range) else v for key, v in lists.items()},
        )
        session = self._session
        return await session.perform(
            "preview_images", given, results.PreviewResult, lambda v: session.preview(v, given)
        )

    async def promote_artifact(
        self,
        path: str,
        *,
        kind: str = inputs.FILE_KIND,
        filename: str | None = None,
        mime_type: str | None = None,
    ) -> results.PromoteResult:
        """Pin a file's present bytes, and add them to `wb.workspace` as `<conversation>/<path>`."""
        fields = {"path": path, "kind": kind, "filename": filename, "mime_type": mime_type}
        given = self._checked("promote_artifact", inputs.PromoteArtifact, **fields)
        session = self._session
        return await session.perform(
            "promote_artifact", given, results.PromoteResult, lambda v: session.promote(v, given)
        )

    async def upload(
        self,
        source: str | os.PathLike[str] | bytes | bytearray | memoryview,
        *,
        filename: str | None = None,
        mime_type: str | None = None,
    ) -> results.UploadResult:
        """Attach a file, or bytes with a `filename`, for `import_files` to take in."""
        limit = self.limits.max_workspace_bytes
        if isinstance(source, bytearray | memoryview):  # As ipywidgets' FileUpload gives it.
            source = bytes(source)
        data, checksum = await asyncio.to_thread(_content, source, limit)
        filename = filename or (None if isinstance(source, bytes) else Path(source).name)
        fields = {"filename": filename, "checksum": checksum, "mime_type": mime_type}
        return await self._on_files(
            "upload",
            _validated(inputs.Upload, fields),
            results.UploadResult,
            lambda backend, visit, given: files.upload(backend, visit, given, data),
        )

    async def delete(self) -> bool:
        """Remove the conversation's files, uploads and commands. Returns whether it had any."""
        session = self._session
        ended = await session.perform(
            "delete", inputs.Input(), results.DeleteResult, session.delete
        )
        return ended.deleted

    async def commands(self) -> list[results.CommandInfo]:
        """The conversation's commands, oldest first, from whichever process."""

        def read() -> list[results.CommandInfo]:
            backend = self._session.connect().backend
            with backend.database.read() as tx:
                query = "SELECT id FROM workspaces WHERE conversation = ? AND variant = ''"
                return backend.commands.of_workspace(tx, tx.value(query, self.conversation_id))

        return await self._session.in_line(read)

    async def cancel(self, command_id: str) -> results.Status:
        """Gives "cancelled" or, if it is running, "cancelling". Raises if it has ended."""
        session = self._session
        return await session.in_line(
            lambda: session.connect().backend.commands.cancel(command_id, self.conversation_id)
        )

    async def audit(self) -> list[dict[str, Any]]:
        """The conversation's audit events, oldest first. They outlast `delete()`."""
        session = self._session
        return await session.in_line(
            lambda: audit.trail(session.connect().backend.database, self.conversation_id)
        )

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str,
        *,
        deadline_seconds: float | None = None,
    ) -> results.ToolResult:
        """Call a tool by name, with a model's JSON. Past the deadline its command is cancelled."""
        name = self._offered(tool.removeprefix(TOOL_PREFIX).removeprefix("workspace_"))
        if isinstance(arguments, str):
            arguments = _parsed(arguments)
        given = _validated(TOOLS[name].input, arguments, by_name=False)
        try:
            async with asyncio.timeout(deadline_seconds):
                result: results.ToolResult = await getattr(self, name)(**given.model_dump())
        except TimeoutError:
            message = f"{tool} passed its deadline of {deadline_seconds:g} s"
            raise ExecutionError("timed_out", message) from None
        return result

    def toolset(self, *, deadline_seconds: float | None = None) -> FunctionToolset[Any]:
        """The tools for a Pydantic AI agent: `workspace_exec` and so on."""
        from workbench.execution.toolset import toolset

        return toolset(self, deadline_seconds)

    def serve_mcp(
        self, *, port: int = 0, deadline_seconds: float | None = None
    ) -> AbstractAsyncContextManager[McpEndpoint]:
        """Serve the tools over MCP on loopback, for the length of an `async with` block."""
        from workbench.execution.mcp_server import serve

        return serve(self, port, deadline_seconds)

    def _offered(self, tool: str) -> str:
        if tool not in self.tool_names:
            offered = ", ".join(self.tool_names) or "none"
            raise invalid(f"The tool {tool[:80]!r} is not offered here. These are: {offered}")
        return tool

    def _checked(self, tool: str, model: type[I], /, **fields: Any) -> I:
        self._offered(tool)
        return _validated(model, fields)

    async def _on_files(
        self,
        tool: str,
        given: I,
        kind: type[R],
        work: Callable[[ExecutionBackend, WorkspaceAccess, I], R],
    ) -> R:
        session = self._session
        return await session.perform(
            tool, given, kind, lambda v: session.visiting(v, lambda to: work(to, v, given))
        )


_import_files = files.import_files  # The method's parameter hides the module.


def _validated(model: type[I], fields: Mapping[str, Any], *, by_name: bool = True) -> I:
    try:
        return model.model_validate(fields, by_name=by_name)
    except ValidationError as error:
        raise invalid(problems(error)) from None


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        # Some providers send no text at all for a tool without arguments.
        return msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(f"The arguments are not a JSON object: {error}") from None


def _mappings(items: Iterable[Any], key: str) -> list[Any]:
    listed = [items] if isinstance(items, str | Mapping) else items
    return [{key: each} if isinstance(each, str) else each for each in listed]


def _check_id(name: str, value: object) -> None:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise invalid(f"{name} must be printable text, and not blank")
    if len(value) > _MAX_ID:
        raise invalid(f"{name} is over {_MAX_ID} characters long")


def _content(source: str | os.PathLike[str] | bytes, limit: int) -> tuple[bytes, str]:
    too_large = failed(
        f"The upload is over the workspace's limit of {limit:,} bytes",
        code="WORKSPACE_SIZE_LIMIT_EXCEEDED",
    )
    if isinstance(source, bytes):
        data = source
    else:
        try:
            with expanded(source).open("rb") as file:
                if os.fstat(file.fileno()).st_size > limit:
                    raise too_large
                data = file.read(limit + 1)
        except OSError as error:
            raise failed(f"{source} can't be read: {error.strerror}") from None
    if len(data) > limit:
        raise too_large
    return data, hashlib.sha256(data).hexdigest()
