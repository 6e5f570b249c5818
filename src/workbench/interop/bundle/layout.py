"""What a bundle holds. This is a stored format: a change needs a default or a new version."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from workbench.journal.annotations import Annotation

FORMAT = "workbench-run"
VERSION = 2

MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
BLOBS = "blobs/"
CHECKSUMS = "SHA256SUMS"

MAX_TIME = 2**63 - 1
Time = Annotated[int, Meta(ge=0, le=MAX_TIME)]


class Preamble(Struct, frozen=True):
    """The fields that the manifest has in every version."""

    format: str
    version: Annotated[int, Meta(ge=1)]
    written_by: str
    """The version of Workbench."""


class Manifest(Preamble, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1)]
    status: Literal["finished", "interrupted"]
    started_at: Time
    updated_at: Time
    last_seq: Annotated[int, Meta(ge=0)]
    everything: bool
    """Whether it also holds the memories and artifacts that the run did not touch."""
    alive_at: Time = 0
    """Its last heartbeat, until which the spans that never ended have lasted at least."""
    purged: list[str] = []
    """The hashes of content that records name, but that had been purged from the store."""
    annotations: list[Annotation] = []
