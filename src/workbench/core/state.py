"""A workbench's memory and workspace. Its own are made on first use, to keep construction cheap."""

from __future__ import annotations

import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.db.errors import ServerAwayError
from workbench.errors import WorkbenchError
from workbench.journal.journal import Journal
from workbench.journal.stores.layout import ARTIFACTS_FOLDER, MEMORY_FILE, artifacts_in, memory_in
from workbench.replay.redirect import check_redirectable, redirect_memory, redirect_workspace
from workbench.util.awaiting import run_sync
from workbench.util.forking import freed_in_child

if TYPE_CHECKING:
    from workbench.memory.protocol import MemoryStore
    from workbench.workspace.workspace import Workspace


def _parts_in(store: Path | str | None) -> tuple[bool, bool]:
    """Whether it has a memory, and whether it has artifacts."""
    if isinstance(store, Path):
        return (store / MEMORY_FILE).exists(), (store / ARTIFACTS_FOLDER).exists()
    if store:
        from workbench.db.postgres import has_component

        with suppress(ServerAwayError):
            return has_component(store, "memory"), has_component(store, "artifacts")
    return False, False


class AgentState:
    def __init__(
        self,
        journal: Journal,
        store: Path | str | None,
        memory: MemoryStore | None,
        workspace: Workspace | None,
    ) -> None:
        self._journal = journal
        self._store = store
        self._memory: MemoryStore | None = None
        self._workspace: Workspace | None = None
        self._lock = freed_in_child(threading.RLock())
        self._cleanup = ExitStack()
        self._given = ExitStack()
        self.left_behind: frozenset[str] = frozenset()
        """In a worker: the parts that exist only in the process that made the workbench."""
        # What is already there is part of each run's starting state, used or not.
        has_memory, has_artifacts = _parts_in(store)
        if memory is not None or has_memory:
            self.memory(memory)
        if workspace is not None or has_artifacts:
            self.workspace(workspace)

    def memory(self, given: MemoryStore | None = None) -> MemoryStore:
        with self._lock:
            if self._memory is None:
                self._check_here("memory")
                from workbench.memory.local import LocalMemoryStore
                from workbench.memory.recording import record_memory

                undo = self._cleanup if given is None else self._given
                if given is None:
                    own = LocalMemoryStore(memory_in(self._store) if self._store else ":memory:")
                    self._cleanup.callback(lambda: run_sync(own.close()))
                    given = own
                undo.callback(record_memory(given, self._journal))
                undo.callback(redirect_memory(given, self._journal))
                self._memory = given
            return self._memory

    def workspace(self, given: Workspace | None = None) -> Workspace:
        with self._lock:
            if self._workspace is None:
                self._check_here("workspace")
                from workbench.workspace.recording import record_workspace
                from workbench.workspace.workspace import Workspace

                undo = self._cleanup if given is None else self._given
                if given is None:
                    place = artifacts_in(self._store) if self._store else None
                    given = Workspace(place, limits=self._journal.limits)
                    self._cleanup.callback(given.storage.close)
                undo.callback(record_workspace(given, self._journal))
                undo.callback(redirect_workspace(given, self._journal))
                self._workspace = given
            return self._workspace

    def check_replayable(self) -> None:
        check_redirectable(self._memory)

    def leave_behind(self, parts: frozenset[str]) -> None:
        self.left_behind = parts
        self._memory = None if "memory" in parts else self._memory
        self._workspace = None if "workspace" in parts else self._workspace

    def _check_here(self, part: str) -> None:
        if part in self.left_behind:
            raise WorkbenchError(
                f"wb.{part} stayed in the process that made the workbench. A worker reaches only "
                f"the {part} of a store: use Workbench(store=…), without {part}=."
            )

    def release(self) -> None:
        """Stop recording those that the user gave, which other workbenches may share."""
        self._given.close()

    def close(self) -> None:
        """Stop recording both, and close the memory unless it is the user's."""
        self.release()
        self._cleanup.close()
