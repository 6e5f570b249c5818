"""Carrying out the tools' calls for one conversation, when no replay serves them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

from opentelemetry.trace import get_current_span

from workbench.calls.recording import session_here
from workbench.db.errors import StoreError
from workbench.errors import WorkbenchError
from workbench.execution import cleanup, files, forks, inputs, manifest, recording, results
from workbench.execution.backend import ExecutionBackend
from workbench.execution.commands import CommandSpec
from workbench.execution.config import Deployment, ExecutionLimits
from workbench.execution.errors import ExecutionError, cause, failed
from workbench.execution.hub import Connection, Hub, Waited
from workbench.execution.manifest import WorkspaceAccess
from workbench.execution.waiting import follow
from workbench.journal.context import current_span_id
from workbench.replay.replayer import Replayer
from workbench.sandbox import Provider

T = TypeVar("T")
R = TypeVar("R", bound=results.ToolResult)

logger = logging.getLogger(__name__)

tool_call_id: ContextVar[str | None] = ContextVar("workbench_tool_call", default=None)
"""The framework's id of the call being made, for the audit."""


def replayer_here() -> Replayer | None:
    session = session_here()
    return session.replayer if session else None


class WorkspaceSession:
    def __init__(
        self,
        hub: Hub,
        conversation: str,
        where: Deployment | Provider | str | None,
        limits: ExecutionLimits,
        owner: str | None,
    ) -> None:
        self.conversation = conversation
        self.limits = limits
        self._hub = hub
        self._where = where
        self._visit = WorkspaceAccess(conversation, owner, limits)
        self._waited: set[Waited] = set()
        # One thread, so that calls reach the database in the order in which they were made.
        self._line = ThreadPoolExecutor(1, "workbench-execution")

    def in_line(self, work: Callable[[], T]) -> Awaitable[T]:
        return asyncio.wrap_future(self._line.submit(work))

    def connect(self) -> Connection:
        return self._hub.connect(self._where)

    async def perform(
        self,
        tool: str,
        given: inputs.Input,
        kind: type[R],
        run: Callable[[WorkspaceAccess], Awaitable[R]],
    ) -> R:
        async def live() -> R:
            visit = replace(self._visit)
            try:
                return await run(visit)
            except Exception as error:
                if isinstance(error, WorkbenchError) and not isinstance(error, StoreError):
                    raise
                if self._hub.closed:
                    raise ExecutionError("cancelled", "The workbench was closed") from None
                raise failed(f"The workspace's storage failed: {cause(error)}") from error
            finally:
                if visit.workspace or tool == "delete":
                    get_current_span().set_attributes(forks.mark(visit))

        return await recording.perform(
            self._hub.recording, tool, self.conversation, given, kind, live
        )

    def visiting(
        self, visit: WorkspaceAccess, work: Callable[[ExecutionBackend], T]
    ) -> Awaitable[T]:
        """Do blocking work on the workspace or, inside a replay, on its copy."""
        replayer = replayer_here()

        def run() -> T:
            backend = self.connect().backend
            if replayer:
                forks.divert(backend, visit, replayer)
            return work(backend)

        return self.in_line(run)

    async def exec(self, visit: WorkspaceAccess, given: inputs.Exec) -> results.ExecResult:
        limits, command = self._limits_of(given), manifest.new_id("cmd")
        journal, span = self._hub.recording.journal, current_span_id() or command
        request = CommandSpec(
            exec=given,
            limits=limits,
            conversation=self.conversation,
            owner=visit.owner,
            run=journal.log_here().id,
            tool_call=tool_call_id.get() or span,
        )

        def enqueue(backend: ExecutionBackend) -> Connection:
            connection = self.connect()
            with backend.database.write() as tx:
                self._hub.waited[span] = waited = Waited(backend, command, self.conversation)
                self._waited.add(waited)
                backend.commands.enqueue(tx, visit.enter(tx), command, request, connection.sandbox)
            return connection

        def forget() -> Waited | None:
            waited = self._hub.waited.pop(span, None)
            self._waited.discard(waited)
            return waited

        transcript = recording.Transcript(journal.redactor)
        try:
            backend, sandbox = await self.visiting(visit, enqueue)
            last = await follow(backend, visit, command, sandbox, transcript.add)
        except BaseException as error:
            # Behind the enqueuing, if that is still under way; and even if this task is cancelled.
            abandoning = self.in_line(lambda: self._abandon(forget()))
            if not isinstance(error, GeneratorExit):
                await asyncio.shield(abandoning)
            raise
        finally:
            transcript.flush()
        forget()
        assert last.outcome
        if last.revision is not None:
            visit.after = last.revision
        result = results.ExecResult(
            **dict(last.outcome),
            workspace_id=visit.workspace or "",
            command_id=command,
            limits=limits,
            stdout_preview=transcript.text("stdout"),
            stderr_preview=transcript.text("stderr"),
        )
        transcript.end(result)
        if result.missing_outputs:
            missing = ", ".join(result.missing_outputs)
            raise failed(f"The command ended without making {missing}", **result.as_json())
        await self._keep(backend, visit, [each.artifact_id for each in result.promoted_artifacts])
        return result

    def _limits_of(self, given: inputs.Exec) -> results.CommandLimits:
        limits = self.limits
        return results.CommandLimits(
            timeout_seconds=given.timeout_seconds or limits.default_timeout_seconds,
            idle_timeout_seconds=limits.idle_timeout_seconds,
            max_stdout_bytes=limits.max_output_bytes,
            max_stderr_bytes=limits.max_output_bytes,
            max_workspace_bytes=limits.max_workspace_bytes,
            max_workspace_files=limits.max_workspace_files,
        )

    def _abandon(self, waited: Waited | None) -> None:
        try:
            if waited and not self._hub.closed:
                with suppress(ExecutionError):  # It has ended, or was never queued.
                    waited.cancel()
        except Exception as error:
            logger.warning("A command could not be cancelled, and may still run: %s", cause(error))

    def abandon_all(self) -> None:
        for waited in self._waited.copy():
            self._abandon(waited)

    async def promote(
        self, visit: WorkspaceAccess, given: inputs.PromoteArtifact
    ) -> results.PromoteResult:
        result = await self.visiting(visit, lambda to: files.promote_artifact(to, visit, given))
        await self._keep(self.connect().backend, visit, [result.artifact_id])
        return result

    async def _keep(
        self, backend: ExecutionBackend, visit: WorkspaceAccess, artifacts: list[str]
    ) -> None:
        def promoted() -> Iterable[tuple[manifest.Pin, bytes]]:
            for name in artifacts:
                with backend.database.read() as tx:
                    space = manifest.space_by_id(tx, visit.workspace or "")
                    pin = space and manifest.pinned(tx, space.id, name)
                if not (space and pin):
                    raise ExecutionError("cancelled", "The conversation's workspace was deleted")
                yield pin, backend.objects.get(space.area, pin.stored)

        def keep() -> None:
            recording.keep_as_artifacts(self._hub.artifacts(), self.conversation, promoted())

        if artifacts:
            await asyncio.to_thread(keep)

    async def preview(
        self, visit: WorkspaceAccess, given: inputs.PreviewImages
    ) -> results.PreviewResult:
        from workbench.execution.previews import Preview

        backend, sandbox = await self.visiting(visit, lambda _: self.connect())
        return await Preview(backend, visit, given, sandbox).result()

    async def delete(self, visit: WorkspaceAccess) -> results.DeleteResult:
        replayer = replayer_here()

        def run() -> bool:
            backend = self.connect().backend
            if replayer:
                forks.divert(backend, visit, replayer, empty=True)
                with backend.database.write() as tx:
                    cleanup.drop_workspace(backend, tx, visit.enter(tx).id)
                visit.workspace, visit.before, visit.after = None, 0, 0
                return True
            try:
                return cleanup.delete_conversation(backend, self.conversation)
            finally:
                self._hub.forget_deleted()

        return results.DeleteResult(deleted=await self.in_line(run))
