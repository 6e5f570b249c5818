"""The folder of run records. Several processes may share it, and no record is overwritten."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.db.locks import ProcessLock
from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.ids import is_id
from workbench.harness.errors import CallerError, HarnessError, brief
from workbench.harness.files import read_object
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import DECISION, ENVELOPE, REQUEST, Decision
from workbench.util.permissions import open_private, restrict, write_private
from workbench.util.syncing import atomic_write, make_folder, sync, sync_together

INDEX = "invocations.jsonl"


def as_file(document: object) -> bytes:
    return json.dumps(document, ensure_ascii=False, indent=2).encode() + b"\n"


def _publish(path: Path, data: bytes, *before: Path) -> None:
    """The file appears whole, and only once those `before` it are on disk."""
    with atomic_write(path, durable=True, after=before) as file:
        file.write(data)


class RunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HarnessError(f"{self.folder} can't be written to: {error}") from error

    def has(self, invocation_id: str) -> bool:
        return (self.folder / invocation_id).exists()

    def claim(self, request: Json) -> Path:
        """Take the request's id, which only one caller can."""
        folder = self.folder / str(request["invocation_id"])
        with self.writing():
            make_folder(self.folder)
            try:
                folder.mkdir(mode=0o700)
            except FileExistsError:
                raise CallerError(f"The invocation id {folder.name} is already used.") from None
            restrict(folder)
            write_private(folder / REQUEST, as_file(request))
        return folder

    def finish(self, envelope: Json, files: dict[str, bytes], schemas: dict[str, Json]) -> None:
        """The envelope is written last, so a folder that has one is whole."""
        folder, kept = self.folder / envelope["invocation_id"], self.folder / "schemas"
        with self.writing():
            for name, schema in schemas.items():
                if not (path := kept / f"{name}.json").exists():
                    make_folder(kept)
                    _publish(path, as_file(schema))
                    sync(kept)
            for name, data in files.items():
                write_private(folder / name, data)
            written = (folder / name for name in (REQUEST, *files))
            _publish(folder / ENVELOPE, as_file(envelope), folder, *written)
            self._append(json.dumps(envelope).encode() + b"\n")
            sync_together(folder, self.folder / INDEX, self.folder)

    def _append(self, line: bytes) -> None:
        with open_private(self.folder / INDEX, "a+b") as index:
            index.seek(max(index.tell() - 1, 0))
            # A crash may have cut the last line short, which must not spoil this one.
            whole = index.read(1) in (b"", b"\n")
            index.write(line if whole else b"\n" + line)

    def decide(self, decision: Decision) -> bool:
        """False if it was decided before."""
        path = self.folder / decision.invocation_id / DECISION
        with self.writing(), ProcessLock(self.folder / ".deciding"):
            if path.exists():
                return False
            _publish(path, as_file(decision.model_dump(exclude_none=True)))
            sync(path.parent)
        return True

    def get(self, invocation_id: str) -> Invocation:
        folder = self.folder / invocation_id
        if not is_id(invocation_id) or not folder.is_dir():
            raise CallerError(f"There is no invocation {brief(invocation_id, 60)}.")
        if not (folder / ENVELOPE).exists():
            raise CallerError(f"Invocation {invocation_id} is still running, or was interrupted.")
        return Invocation(folder, read_object(folder / ENVELOPE))

    def all(self) -> list[Invocation]:
        """The finished ones, newest first."""
        ids = (path.parent.name for path in self.folder.glob(f"*/{ENVELOPE}"))
        found = map(self.get, filter(is_id, ids))
        return sorted(found, key=lambda each: each.envelope["completed_at"], reverse=True)

    def schema(self, name: str) -> Json | None:
        path = self.folder / "schemas" / f"{name}.json"
        return read_object(path) if len(name) == 64 and name.isalnum() and path.exists() else None

    def _spec_path(self, key: str) -> Path:
        return self.folder / "agents" / f"{digest(key)}.json"

    def remember_spec(self, key: str, spec: Json) -> None:
        """So that a later process knows which agent it is that does not answer."""
        path = self._spec_path(key)
        with self.writing():
            make_folder(path.parent)
            _publish(path, as_file(spec))

    def last_spec(self, key: str) -> Json | None:
        path = self._spec_path(key)
        return read_object(path) if path.exists() else None
