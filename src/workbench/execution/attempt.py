"""One run of a claimed command: restore the files, run it, and commit under the lease."""

import logging
import threading
import time
from collections.abc import Callable

from workbench import sandbox
from workbench.execution import manifest, saving
from workbench.execution.backend import ExecutionBackend
from workbench.execution.commands import CANCELLED, QueuedCommand
from workbench.execution.copies import WarmCopies
from workbench.execution.errors import cause
from workbench.execution.output import Output
from workbench.execution.results import CommandError, CommandOutcome, Status, Truncated
from workbench.execution.working_copy import FileChanges, WorkingCopy

logger = logging.getLogger(__name__)

_MAX_ARGUMENT_BYTES = 100_000
"""Linux refuses a single argument of 128 KiB."""
_RETRY_SECONDS = 0.5


class _Stopped(Exception):
    """Before its process started."""


class Attempt:
    def __init__(
        self,
        backend: ExecutionBackend,
        command: QueuedCommand,
        provider: sandbox.Provider,
        lease_seconds: float,
        on_output: Callable[[], None],
    ) -> None:
        self.command = command
        self.cancel = threading.Event()
        self.abandon = threading.Event()
        """Set when the worker stops: it waits no longer for a database that is down."""
        self._backend = backend
        self._provider = provider
        self._lease_seconds = lease_seconds
        self._on_output = on_output
        self._limits = command.request.limits
        self._output = Output(self._limits.max_stdout_bytes)
        self._renewed = time.monotonic()
        self._lost = False
        self._area = ""

    def heed(self, status: Status | None) -> None:
        """Act on its status in the database, which is None once the lease is lost."""
        self._lost |= status is None
        if status != "running":
            self.cancel.set()

    def heartbeat(self) -> None:
        asked = time.monotonic()
        try:
            self.heed(self._backend.commands.renew(self.command, self._lease_seconds))
            self._renewed = asked
        except Exception as error:
            logger.warning("A heartbeat of %s failed: %s", self.command.id, cause(error))
            if self._lease_expired():
                self.heed(None)

    def _lease_expired(self) -> bool:
        return time.monotonic() > self._renewed + self._lease_seconds

    def flush(self) -> None:
        if batches := self._output.unsaved():
            with self._backend.database.write() as tx:
                if self._backend.commands.held(tx, self.command):
                    self._backend.commands.add_output(tx, self.command, batches)
            self._output.saved = batches[-1][0] + 1

    def run(self, copies: WarmCopies, on_ended: Callable[[], None]) -> None:
        """`on_ended` is called once the copy is free for the next command."""
        copy: WorkingCopy | None = None
        changes: FileChanges | None = None
        outcome = CommandOutcome(status="failed")
        try:
            copy = copies.take(self.command.workspace, self.command.sandbox)
            self._restore(copy)
            outcome = self._execute(copy)
            outcome, changes = self._collect(copy, outcome)
        except _Stopped:
            outcome = CANCELLED
        except Exception as error:
            logger.error("The command %s could not be run: %s", self.command.id, _logged(error))
            message = f"The worker could not run the command, or save its files: {cause(error)}"
            failure = CommandError.of("COMMAND_RUNNER_ERROR", message)
            outcome = outcome.model_copy(update={"status": "failed", "error": failure})
        try:
            if self._commit(outcome, changes or FileChanges(), copy) and copy and changes:
                copies.give_back(self.command.workspace, copy)
                copy = None
        finally:
            on_ended()
            if copy:
                copy.remove()

    def _restore(self, copy: WorkingCopy) -> None:
        copy.verify(self._limits.max_workspace_files)
        with self._backend.database.read() as tx:
            if (space := manifest.space_by_id(tx, self.command.workspace)) is None:
                raise _Stopped
            files = None if space.revision == copy.revision else manifest.entries(tx, space.id)
            empty = set() if files is None else manifest.empty_folders(tx, space.id)
        self._area = space.area
        if files is not None:
            copy.restore(space.revision, files, empty, self._backend.objects, space.area)
        copy.begin()

    def _start(self) -> None:
        self.heed(self._backend.commands.renew(self.command, self._lease_seconds, starting=True))
        if self.cancel.is_set():
            raise _Stopped

    def _heard(self, stream: sandbox.Stream, chunk: bytes) -> None:
        if self._output.add(stream, chunk):
            self._on_output()

    def _execute(self, copy: WorkingCopy) -> CommandOutcome:
        request, limits = self.command.request.exec, self._limits
        cwd = request.cwd or "."
        if not (copy.folder / cwd).is_dir():
            message = f"There is no folder {cwd}"
            return CommandOutcome(status="failed", error=CommandError.of("CWD_REJECTED", message))
        script, stdin = request.command, b""
        if len(script.encode()) > _MAX_ARGUMENT_BYTES:
            script, stdin = 'eval "$(cat)"', script.encode()
        bounds = sandbox.Limits(
            wall_seconds=limits.timeout_seconds,
            idle_seconds=limits.idle_timeout_seconds,
            disk_bytes=limits.max_workspace_bytes,
            output_bytes=limits.max_stdout_bytes,
        )
        ran = self._provider.run(
            sandbox.Command.bash(script, copy.folder, cwd=cwd, limits=bounds, stdin=stdin),
            on_output=self._heard,
            on_start=self._start,
            cancel=self.cancel,
        )
        self._output.finish()
        error = _error(ran, bounds)
        return CommandOutcome(
            status="cancelled" if ran.ending == "cancelled" else "failed" if error else "completed",
            exit_code=ran.exit_code,
            error=error,
            duration_ms=round(ran.duration_ms),
            truncated=Truncated(stdout=ran.stdout_truncated, stderr=ran.stderr_truncated),
        )

    def _collect(
        self, copy: WorkingCopy, outcome: CommandOutcome
    ) -> tuple[CommandOutcome, FileChanges | None]:
        limits = self._limits
        if self._lost or (outcome.error and outcome.error.code.endswith("SIZE_LIMIT_EXCEEDED")):
            return outcome, None
        scan = copy.scan(limits.max_workspace_files)
        sizes = [stamp[0] for stamp in scan.files.values()] + [0] * len(scan.empty_folders)
        if excess := manifest.excess(sizes, limits.max_workspace_bytes, limits.max_workspace_files):
            return saving.too_large(outcome, excess), None
        return outcome, copy.collect(scan, self._backend.objects, self._area)

    def _commit(
        self, outcome: CommandOutcome, changes: FileChanges, copy: WorkingCopy | None
    ) -> bool:
        """Tries for as long as the lease holds. Returns whether the changes were committed."""
        in_doubt = False
        while not self._lost:
            try:
                revisions = self._try_commit(outcome, changes, copy)
            except Exception as error:
                if not in_doubt:
                    message = "The end of %s can't be saved, and is tried again: %s"
                    logger.warning(message, self.command.id, cause(error))
                in_doubt = True
                if self._lease_expired() or self.abandon.wait(_RETRY_SECONDS):
                    break
                continue
            if revisions is None:
                break
            if copy:
                before, after = revisions
                exact = before == copy.revision and (after > before or not changes.written)
                copy.adopt(changes, after if exact and not changes.skipped else None)
            return True
        logger.warning("The lease of %s is lost, so nothing of it is saved", self.command.id)
        # A commit that failed to answer may have happened. Then the sweep is left to judge.
        if not in_doubt:
            self._backend.objects.discard(self._area, [each.key for each in changes.written])
        return False

    def _try_commit(
        self, outcome: CommandOutcome, changes: FileChanges, copy: WorkingCopy | None
    ) -> tuple[int, int] | None:
        """The revisions before and after it, or None if the lease is lost."""
        commands, command = self._backend.commands, self.command
        with self._backend.database.write() as tx:
            space = manifest.space_by_id(tx, command.workspace, lock=True)
            status = commands.held(tx, command)
            if not (space and status):
                return None
            if status == "cancelling":
                outcome = outcome.model_copy(update=_CANCELLED_FIELDS)
            base = copy.base if copy else {}
            outcome, revision = saving.save(tx, space, command, outcome, changes, base)
            commands.add_output(tx, command, self._output.unsaved())
            commands.end(tx, command, outcome, revision=revision)
        return space.revision, revision


_CANCELLED_FIELDS = {name: getattr(CANCELLED, name) for name in ("status", "exit_code", "error")}


def _logged(error: Exception) -> str:
    """A sandbox's message may quote the command."""
    return type(error).__name__ if isinstance(error, sandbox.SandboxError) else cause(error)


def _error(ran: sandbox.Outcome, limits: sandbox.Limits) -> CommandError | None:
    match ran.ending:
        case "exited" if ran.exit_code == 0:
            return None
        case "exited":
            code, message = "COMMAND_EXIT_NONZERO", f"exited with code {ran.exit_code}"
        case "cancelled":
            return CANCELLED.error
        case "spawn_failed":
            code, message = "COMMAND_SPAWN_FAILED", "could not be started"
        case "timeout":
            code, message = "COMMAND_TIMEOUT", f"ran past its limit of {limits.wall_seconds:g} s"
        case "idle_timeout":
            code, message = "COMMAND_IDLE_TIMEOUT", f"printed nothing for {limits.idle_seconds:g} s"
        case "disk":
            code = "SIZE_LIMIT_EXCEEDED"
            message = (
                f"filled the workspace past its limit of {limits.disk_bytes:,} bytes. "
                "None of its changes were saved"
            )
        case _:
            message = f"The command was stopped at the sandbox's limit on {ran.ending}"
            return CommandError.of("COMMAND_EXIT_NONZERO", message, limit=ran.ending)
    return CommandError.of(code, f"The command {message}")
