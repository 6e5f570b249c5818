"""What a view may do about the generated tools that wait for approval."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.sandbox import OPEN, ToolSandbox
from workbench.views import protocol

if TYPE_CHECKING:
    from workbench.core.run import Run
    from workbench.core.workbench import Workbench


def _open(wb: Workbench) -> dict[str, ToolSandbox]:
    return {key: box for key, box in list(OPEN.items()) if box._recording is wb._recording}


async def pending(
    wb: Workbench, run: Run, command: protocol.ListPendingTools
) -> list[protocol.ToolToApprove]:
    redact = wb.journal.redactor.text
    return [
        protocol.ToolToApprove(
            sandbox=key,
            user=sandbox.user_id,
            agent=tool.agent_id,
            name=tool.spec.name,
            hash=tool.spec.implementation_hash,
            description=redact(tool.spec.description),
            code=redact(tool.spec.implementation),
            imports=sorted(map(redact, tool.spec.allowed_imports)),
            dependencies=[*map(redact, tool.spec.dependencies)],
            successes=tool.successes,
        )
        for key, sandbox in _open(wb).items()
        for tool in await sandbox._library.pending()
    ]


async def decide(wb: Workbench, run: Run, command: protocol.DecideTool) -> None:
    sandbox = _open(wb).get(command.sandbox)
    if sandbox is None:
        raise ToolSandboxError("Its sandbox has closed, so the tool can no longer be saved.")
    act = sandbox._library.approve if command.approve else sandbox._library.decline
    await act(command.name, command.hash)
