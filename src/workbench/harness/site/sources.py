"""The harness's own pinned copies of what agents cite."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from pydantic import Field

from workbench.harness.contract.documents import Document, Json, Text
from workbench.harness.contract.hashing import canonical
from workbench.harness.errors import ConfigurationError, HarnessError
from workbench.harness.files import or_empty, parse_records, read_bytes, read_configuration
from workbench.values.paths import expanded


class _Entry(Document):
    snapshot_refs: Annotated[list[Text], Field(min_length=1)]
    path: Text
    id_field: Text
    sha256: Text


class _File(Document):
    sources: Annotated[list[_Entry], or_empty(list)]


@dataclass(frozen=True)
class PinnedCopy:
    ref: str
    """The first of its names, by which evidence from the harness names it."""
    sha256: str
    records: dict[str, Json]


Sources = dict[str, PinnedCopy]


def read_sources(path: Path) -> Sources:
    sources: Sources = {}
    for index, entry in enumerate(read_configuration(path, _File)[0].sources):
        try:
            snapshot = _snapshot(entry, path.parent / expanded(entry.path))
            for ref in entry.snapshot_refs:
                if ref in sources:
                    raise HarnessError(f"snapshot_refs: {ref} is repeated.")
                sources[ref] = snapshot
        except HarnessError as error:
            raise ConfigurationError(f"{path}: sources.{index}.{error}") from None
    return sources


def _snapshot(entry: _Entry, path: Path) -> PinnedCopy:
    try:
        data = read_bytes(path)
        actual = sha256(data).hexdigest()
        pinned = actual == entry.sha256.lower()
        listed = parse_records(data, path) if pinned else []
        canonical(listed)
    except (HarnessError, ValueError) as error:
        raise HarnessError(f"path: {error}") from None
    if not pinned:
        raise HarnessError(f"sha256: the pin is {entry.sha256}, but {path} hashes to {actual}.")
    records: dict[str, Json] = {}
    for number, record in enumerate(listed, 1):
        key = record.get(entry.id_field)
        if type(key) not in (str, int) or key == "":
            raise HarnessError(f"id_field: record {number} of {path} has no {entry.id_field}.")
        if records.setdefault(str(key), record) is not record:
            raise HarnessError(f"id_field: {path} has the {entry.id_field} {key} twice.")
    return PinnedCopy(entry.snapshot_refs[0], actual, records)
