"""Tool sandboxes that report to a workbench."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.journal.stores.ram import RamStore
from workbench.toolbox.bubblewrap_sandbox import BubblewrapSandbox
from workbench.toolbox.docker_sandbox import DockerSandbox

if TYPE_CHECKING:
    from workbench.core.workbench import Workbench

_temporary_libraries: weakref.WeakKeyDictionary[Workbench, Path] = weakref.WeakKeyDictionary()


def on_docker(wb: Workbench, **options: Any) -> DockerSandbox:
    sandbox = DockerSandbox(**{"bus": wb.event_bus, **options})
    sandbox._recording = wb._recording
    return sandbox


def on_bubblewrap(wb: Workbench, **options: Any) -> BubblewrapSandbox:
    options["library_dir"] = options.get("library_dir") or _library_dir(wb)
    sandbox = BubblewrapSandbox(**{"bus": wb.event_bus, **options})
    sandbox._recording = wb._recording
    return sandbox


def _library_dir(wb: Workbench) -> Path | None:
    """Tools last as long as the workbench's other records do."""
    if wb.store_path:
        return wb.store_path / "tools"
    if not isinstance(wb.journal.store, RamStore):
        return None
    if wb not in _temporary_libraries:
        folder = _temporary_libraries[wb] = Path(tempfile.mkdtemp(prefix="workbench-library-"))
        # A sandbox holds the recording, and may outlive the workbench.
        wb._cleanup.callback(
            weakref.finalize(wb._recording, shutil.rmtree, folder, ignore_errors=True)
        )
    return _temporary_libraries[wb]
