"""What a view may do about the generated tools that wait for approval."""

from msgspec import Struct

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.sandbox import OPEN, ToolSandbox
from workbench.views.commands import BaseCommand, CommandContext, handlers


class ListPendingTools(BaseCommand, tag="tools.pending"):
    """Gives a list of `ToolToApprove`."""


class ToolToApprove(Struct):
    sandbox: str
    user: str
    agent: str
    name: str
    hash: str
    description: str
    code: str
    imports: list[str]
    dependencies: list[str]
    successes: int


class DecideTool(BaseCommand, tag="tools.decide"):
    sandbox: str
    name: str
    hash: str
    approve: bool


def _open(context: CommandContext) -> dict[str, ToolSandbox]:
    boxes = list(OPEN.items())
    return {
        k: box for k, box in boxes if box.recording and box.recording.journal is context.journal
    }


@handlers.register(ListPendingTools)
async def pending(context: CommandContext, command: ListPendingTools) -> list[ToolToApprove]:
    redact = context.journal.redactor.text
    return [
        ToolToApprove(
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
        for key, sandbox in _open(context).items()
        for tool in await sandbox.operator.pending()
    ]


@handlers.register(DecideTool)
async def decide(context: CommandContext, command: DecideTool) -> None:
    sandbox = _open(context).get(command.sandbox)
    if sandbox is None:
        raise ToolSandboxError("Its sandbox has closed, so the tool can no longer be saved.")
    act = sandbox.operator.approve if command.approve else sandbox.operator.decline
    await act(command.name, command.hash)
