"""Which files a workspace has. Each commit is a revision, and the earlier ones are kept a while."""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workbench.execution.config import ExecutionLimits
from workbench.execution.database import Transaction
from workbench.execution.objects import StoredObject
from workbench.execution.paths import mime_type
from workbench.execution.results import FileInfo

_SPACE = "id, conversation, area, owner, revision"
ENTRY = "path, key, checksum, size, executable, mime_type, command, updated_at, since"
PIN = "id, key, checksum, size, filename, mime_type, path, kind"


class Space(NamedTuple):
    """A workspace's row."""

    id: str
    conversation: str
    area: str
    owner: str | None
    revision: int


class FileEntry(NamedTuple):
    path: str
    key: str
    checksum: str
    size: int
    executable: int
    mime_type: str | None
    command: str | None = None
    updated_at: float = 0
    since: int = 0

    @classmethod
    def of(
        cls, path: str, stored: StoredObject, executable: int = 0, mime: str | None = None
    ) -> "FileEntry":
        return cls(path, *stored, int(executable), mime or mime_type(path))

    @property
    def stored(self) -> StoredObject:
        return StoredObject(self.key, self.checksum, self.size)

    def file(self) -> FileInfo:
        return FileInfo(
            path=self.path, byte_size=self.size, checksum=self.checksum, mime_type=self.mime_type
        )


class Pin(NamedTuple):
    """Bytes that stay as they are: an upload or, with a path and a kind, a promoted file."""

    id: str
    key: str
    checksum: str
    size: int
    filename: str
    mime_type: str | None
    path: str | None = None
    kind: str | None = None

    @property
    def stored(self) -> StoredObject:
        return StoredObject(self.key, self.checksum, self.size)


@dataclass
class WorkspaceAccess:
    """One tool call's way to its workspace, which notes the revisions that the call saw."""

    conversation: str
    owner: str | None
    limits: ExecutionLimits
    variant: str = ""
    """Empty for the conversation's own workspace. A fork and a preview each have another."""
    keep_seconds: float | None = None
    area: str | None = None
    """For a new variant: the area whose objects it shares."""
    workspace: str | None = None
    before: int = 0
    after: int = 0

    def enter(self, tx: Transaction) -> Space:
        """Lock the workspace until the commit. It is made on first use."""
        new = new_id("ws")
        row = tx.row(
            "INSERT INTO workspaces (id, conversation, variant, area, owner, expires_at)"
            " VALUES (?, ?, ?, ?, ?, {now} + ?) ON CONFLICT (conversation, variant) DO UPDATE"
            " SET expires_at = excluded.expires_at,"
            f" owner = coalesce(workspaces.owner, excluded.owner) RETURNING {_SPACE}",
            *(new, self.conversation, self.variant, self.area or new, self.owner),
            self.keep_seconds or self.limits.expire_after_seconds,
        )
        assert row is not None
        space = Space(**row)
        if self.workspace != space.id:
            self.workspace, self.before = space.id, space.revision
        self.after = space.revision
        return space


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


def id_of(kind: str, *parts: object) -> str:
    """The same for the same content, so that a program which runs again makes the same calls."""
    return f"{kind}_{hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]}"


def space_by_id(tx: Transaction, workspace: str, *, lock: bool = False) -> Space | None:
    query = f"SELECT {_SPACE} FROM workspaces WHERE id = ?" + (tx.for_update if lock else "")
    row = tx.row(query, workspace)
    return None if row is None else Space(**row)


def entries(tx: Transaction, workspace: str) -> dict[str, FileEntry]:
    rows = tx.rows(f"SELECT {ENTRY} FROM files WHERE workspace = ? AND until IS NULL", workspace)
    return {row["path"]: FileEntry(**row) for row in rows if row["key"]}


def written_by(tx: Transaction, command: str, path: str) -> tuple[Space, FileEntry] | None:
    """A file as a command left it, while the workspace keeps that revision."""
    ran = tx.row("SELECT workspace FROM commands WHERE id = ?", command)
    if ran is None or (space := space_by_id(tx, ran["workspace"])) is None:
        return None
    query = f"SELECT {ENTRY} FROM files WHERE workspace = ? AND path = ? AND command = ?"
    row = tx.row(query, space.id, path, command)
    return None if row is None else (space, FileEntry(**row))


def empty_folders(tx: Transaction, workspace: str) -> set[str]:
    """Each is a row without bytes, whose path ends in a slash."""
    query = "SELECT path FROM files WHERE workspace = ? AND until IS NULL AND key = ''"
    return {row["path"] for row in tx.rows(query, workspace)}


def folder_entry(path: str) -> FileEntry:
    return FileEntry(path, "", "", 0, 0, None)


def entry(tx: Transaction, workspace: str, path: str) -> FileEntry | None:
    query = f"SELECT {ENTRY} FROM files WHERE workspace = ? AND path = ? AND until IS NULL"
    row = tx.row(query, workspace, path)
    return None if row is None else FileEntry(**row)


def commit(
    tx: Transaction,
    space: Space,
    written: Collection[FileEntry],
    deleted: Collection[str] = (),
    command: str | None = None,
) -> int:
    """The caller has locked the workspace. Returns its revision."""
    if not (written or deleted):
        return space.revision
    revision = space.revision + 1
    tx.many(
        "UPDATE files SET until = ?, ended_at = {now}"
        " WHERE workspace = ? AND path = ? AND until IS NULL",
        [(revision, space.id, path) for path in (*deleted, *(each.path for each in written))],
    )
    tx.many(
        f"INSERT INTO files (workspace, {ENTRY}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, {{now}}, ?)",
        [(space.id, *each[:6], command, revision) for each in written],
    )
    tx.rows("UPDATE workspaces SET revision = ? WHERE id = ?", revision, space.id)
    return revision


def excess(sizes: Collection[int], max_bytes: int, max_files: int) -> str | None:
    if len(sizes) > max_files:
        return f"The workspace would hold over {max_files:,} files, its limit"
    if (total := sum(sizes)) > max_bytes:
        return f"The workspace would hold {total:,} bytes, and its limit is {max_bytes:,}"
    return None


def merged(
    files: Mapping[str, FileEntry], written: Iterable[FileEntry], deleted: Collection[str]
) -> dict[str, FileEntry]:
    gone = set(deleted)
    kept = {path: each for path, each in files.items() if path not in gone}
    return kept | {each.path: each for each in written}


def pin(tx: Transaction, workspace: str, pinned: Pin) -> Pin:
    tx.rows(
        f"INSERT INTO pins (workspace, {PIN}, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, {now}) ON CONFLICT DO NOTHING",
        workspace,
        *pinned,
    )
    return pinned


def promote(
    tx: Transaction,
    workspace: str,
    file: FileEntry,
    kind: str,
    filename: str | None = None,
    mime: str | None = None,
) -> Pin:
    filename = filename or file.path.rpartition("/")[2]
    mime = mime or file.mime_type or mime_type(filename)
    name = id_of("art", file.path, file.checksum, kind, filename, mime)
    return pin(tx, workspace, Pin(name, *file.stored, filename, mime, file.path, kind))


def pinned(tx: Transaction, workspace: str, name: str) -> Pin | None:
    row = tx.row(f"SELECT {PIN} FROM pins WHERE workspace = ? AND id = ?", workspace, name)
    return None if row is None else Pin(**row)


def artifacts(tx: Transaction, workspace: str) -> list[Pin]:
    query = f"SELECT {PIN} FROM pins WHERE workspace = ? AND path IS NOT NULL ORDER BY created_at"
    return [Pin(**row) for row in tx.rows(query, workspace)]
