"""What a view may do about a running command."""

from workbench.views.commands import BaseCommand, CommandContext, handlers


class CancelCommand(BaseCommand, tag="command.cancel"):
    """Stop the shell command that this span stands for."""

    span: str


@handlers.register(CancelCommand)
async def cancel(context: CommandContext, command: CancelCommand) -> str:
    from workbench.execution.hub import cancel_waited

    return cancel_waited(context.journal, command.span)
