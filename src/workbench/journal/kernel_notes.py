"""The small files through which a kernel and the Jupyter server tell each other things.

They need no channel, so they work while the kernel is busy and after it has died. They lie in a
folder beside the kernel's connection file, and only the user can read them.
"""

import os
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from workbench.util.syncing import atomic_write

_FOLDER = "workbench"


class Note(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1


class Announcement(Note, frozen=True):
    """From a kernel: where it records."""

    notebook: str
    store: str | None = None
    """A folder, or a URL without its password."""
    run: str | None = None
    """The one to follow. It is not in the store until it has a record."""
    runs: tuple[str, ...] = ()
    """The last that it began, oldest first."""
    in_ram: bool = False
    """Its newest workbench has no store."""


class Login(Note, frozen=True):
    """From a kernel: its store's whole URL. Unlike an announcement, it goes with the kernel."""

    url: str

    def __repr__(self) -> str:
        return "Login(…)"


class Selection(Note, frozen=True):
    """To a kernel: the span that is selected in the panel."""

    run: str
    span: str


N = TypeVar("N", bound=Note)


def announcement_path(connection_file: Path) -> Path:
    return connection_file.parent / _FOLDER / f"{connection_file.name}.announcement"


def login_path(connection_file: Path) -> Path:
    return connection_file.parent / _FOLDER / f"{connection_file.name}.login"


def selection_path(connection_file: Path) -> Path:
    return connection_file.parent / _FOLDER / f"{connection_file.name}.selection"


def last_announcement_path(runtime_folder: Path, notebook: Path) -> Path:
    """The copy that outlives the kernel and the server."""
    digest = sha256(os.fsencode(notebook.resolve())).hexdigest()
    return runtime_folder / _FOLDER / f"{digest[:32]}.notebook"


def write_note(path: Path, note: Note) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write(msgspec.json.encode(note))


def read_note(path: Path, kind: type[N]) -> N | None:
    """Raises `msgspec.DecodeError` for one that is damaged, or in a newer format."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None


def remove_notes_of_gone_kernels(runtime_folder: Path) -> None:
    for path in (runtime_folder / _FOLDER).glob("*"):
        of_kernel = path.suffix in (".announcement", ".login", ".selection")
        if of_kernel and not (runtime_folder / path.stem).exists():
            path.unlink(missing_ok=True)
