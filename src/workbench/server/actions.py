"""What the panel asks for outside its sockets. These block, so they run off the event loop."""

from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.journal.deleting import delete_run
from workbench.journal.kernel_notes import Selection, selection_path, write_note
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Store
from workbench.journal.stores.open import open_store
from workbench.server.cell_totals import CellCounter
from workbench.server.locating import Locator
from workbench.server.target import Target

_counter = CellCounter()


class Actions:
    def __init__(self, target: Target) -> None:
        self._target = target

    def rename(self, run_id: str, name: str) -> None:
        with closing(self._open()) as store:
            store.rename(run_id, name)

    def delete(self, run_id: str) -> None:
        with closing(self._open()) as store:
            delete_run(store, run_id)
            for _ in store.shrink():
                pass

    def cells(self) -> object:
        location = Locator(self._target).locate()
        said = location.announcement
        if not (said and said.runs and location.identity()):
            return []
        with closing(open_store(location.store, create=False)) as store:
            cells = _counter.totals(Reader(store), said.runs)
        return msgspec.to_builtins([replace(cell, latest=cell.run == said.run) for cell in cells])

    def select(self, run_id: str, span_id: str) -> None:
        write_note(self._selection_path(), Selection(run_id, span_id))

    def deselect(self) -> None:
        self._selection_path().unlink(missing_ok=True)

    def _open(self) -> Store:
        return open_store(Locator(self._target).locate().store, create=False)

    def _selection_path(self) -> Path:
        if self._target.connection_file is None:
            raise WorkbenchError("The notebook has no kernel on this server to select a span in.")
        return selection_path(self._target.connection_file)
