"""Wiring for execution workspaces. Nothing of them is imported until one is asked for."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.core.run import Run
    from workbench.core.workbench import Workbench
    from workbench.execution.hub import Hub
    from workbench.views.protocol import CancelCommand

_lock = threading.Lock()


def hub_of(wb: Workbench) -> Hub:
    from workbench.execution.hub import Hub

    with _lock:
        if wb._execution_hub is None:
            folder = wb.journal.store.local_folder
            wb._execution_hub = Hub(wb._recording, folder, wb._state.workspace)
            wb._cleanup.callback(wb._execution_hub.close)
        return wb._execution_hub


async def cancel(wb: Workbench, run: Run, command: CancelCommand) -> str:
    return hub_of(wb).cancel(command.span)
