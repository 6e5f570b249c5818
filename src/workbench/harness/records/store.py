"""The folder of run records. Several processes may share it, and no record is overwritten."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.ids import is_id
from workbench.harness.errors import CallerError, HarnessError, brief
from workbench.harness.files import read_object
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import DECISION, ENVELOPE, REQUEST, Decision

INDEX = "invocations.jsonl"


def as_file(document: object) -> bytes:
    return json.dumps(document, ensure_ascii=False, indent=2).encode() + b"\n"


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(data)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _publish(path: Path, data: bytes) -> None:
    """The file appears whole, or `FileExistsError` is raised."""
    with _draft(path, data) as draft:
        os.link(draft, path)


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
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                folder.mkdir()
            except FileExistsError:
                raise CallerError(f"The invocation id {folder.name} is already used.") from None
            (folder / REQUEST).write_bytes(as_file(request))
        return folder

    def finish(self, envelope: Json, files: dict[str, bytes], schemas: dict[str, Json]) -> None:
        """The envelope is written last, so a folder that has one is whole."""
        folder = self.folder / envelope["invocation_id"]
        with self.writing():
            for name, schema in schemas.items():
                if not (path := self.folder / "schemas" / f"{name}.json").exists():
                    path.parent.mkdir(exist_ok=True)
                    with suppress(FileExistsError):
                        _publish(path, as_file(schema))
            for name, data in files.items():
                (folder / name).write_bytes(data)
            _publish(folder / ENVELOPE, as_file(envelope))
            with (self.folder / INDEX).open("ab") as index:
                index.write(json.dumps(envelope).encode() + b"\n")

    def decide(self, decision: Decision) -> bool:
        """False if it was decided before."""
        path = self.folder / decision.invocation_id / DECISION
        with self.writing():
            try:
                _publish(path, as_file(decision.model_dump(exclude_none=True)))
            except FileExistsError:
                return False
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
            path.parent.mkdir(exist_ok=True)
            with _draft(path, as_file(spec)) as draft:
                draft.replace(path)

    def last_spec(self, key: str) -> Json | None:
        path = self._spec_path(key)
        return read_object(path) if path.exists() else None
