"""What a view may do about a command."""

from base64 import b64encode
from typing import ClassVar

from msgspec import Struct

from workbench.errors import WorkbenchError
from workbench.values.limits import MIB
from workbench.values.pictures import picture_type
from workbench.values.text import text_of
from workbench.views.commands import BaseCommand, CommandContext, handlers

_READ_BYTES = 4 * MIB
_SHOWN_CHARACTERS = 50_000


class CancelCommand(BaseCommand, tag="command.cancel"):
    """Stop the shell command that this span stands for."""

    span: str


class ReadChangedFile(BaseCommand, tag="command.file"):
    """For a file as the command with this id left it."""

    needs_owner: ClassVar[bool] = False

    command: str
    path: str


class FilePreview(Struct):
    text: str | None = None
    cut: bool = False
    picture: str | None = None
    """A raster image, as a `data:` address."""


@handlers.register(ReadChangedFile)
async def read(context: CommandContext, command: ReadChangedFile) -> FilePreview:
    from workbench.execution.hub import written_file

    data = written_file(context.journal, command.command, command.path, _READ_BYTES)
    if kind := picture_type(data):
        return FilePreview(picture=f"data:{kind};base64,{b64encode(data).decode()}")
    if "\0" in (text := text_of(data)):
        raise WorkbenchError("It is neither text nor an image. Promote it, to download it.")
    # Redacted before it is cut, since the start of a secret matches no pattern.
    text = context.journal.redactor.text(text)
    return FilePreview(text[:_SHOWN_CHARACTERS], cut=len(text) > _SHOWN_CHARACTERS)


@handlers.register(CancelCommand)
async def cancel(context: CommandContext, command: CancelCommand) -> str:
    from workbench.execution.hub import cancel_waited

    return cancel_waited(context.journal, command.span)
