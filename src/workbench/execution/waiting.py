"""Following a command from the agent's side, until it ends or nobody can run it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from workbench.execution.backend import ExecutionBackend
from workbench.execution.commands import CommandProgress
from workbench.execution.errors import ExecutionError, cause, failed
from workbench.execution.manifest import WorkspaceAccess

POLL_SECONDS = 0.5


async def follow(
    backend: ExecutionBackend,
    visit: WorkspaceAccess,
    command: str,
    sandbox: str,
    on_progress: Callable[[CommandProgress], None] = lambda _: None,
) -> CommandProgress:
    """Gives the progress that has its outcome. `on_progress` gets each batch of output once."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    patience = visit.limits.no_worker_timeout_seconds
    batches, served_at, reached_at = 0, time.monotonic(), time.monotonic()

    def wake() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(changed.set)

    def check_workers() -> None:
        nonlocal served_at
        head = backend.commands.unserved(visit.workspace or "")
        if head is None:
            served_at = time.monotonic()
        elif time.monotonic() > served_at + patience:
            if head["sandbox"] == sandbox:
                raise failed(
                    f"No worker has been alive for {patience:g} s, so the command can't be run. "
                    "Start one with `workbench worker --config FILE`.",
                    reason="no_worker",
                    commandId=command,
                )
            # Left by a process that is gone, for a sandbox that nobody else offers.
            with suppress(ExecutionError):
                backend.commands.cancel(head["id"], visit.conversation)

    with backend.database.listening(command, wake):
        while True:
            timed_out = not changed.is_set()
            changed.clear()
            try:
                progress = await asyncio.to_thread(backend.commands.progress, command, batches)
                if progress is None:
                    raise ExecutionError("cancelled", "The conversation's workspace was deleted")
                if progress.output:
                    served_at = time.monotonic()
                elif timed_out and time.monotonic() > served_at + POLL_SECONDS / 2:
                    await asyncio.to_thread(check_workers)
            except ExecutionError:
                raise
            except Exception as error:
                if backend.closed:
                    raise
                if time.monotonic() > reached_at + patience:
                    raise failed(
                        "The command was queued and may still run, but its end is unknown. "
                        f"{cause(error)}",
                        reason="queue_unreachable",
                        commandId=command,
                    ) from None
            else:
                reached_at = time.monotonic()
                batches += len(progress.output)
                on_progress(progress)
                if progress.outcome:
                    return progress
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await changed.wait()
