"""Writes a bundle, holding one record or one blob at a time."""

from collections.abc import Iterable
from hashlib import sha256
from importlib import metadata
from io import BufferedWriter
from typing import IO, Any, cast
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from workbench.db.errors import StoreError
from workbench.interop.bundle import layout
from workbench.interop.excerpt import Excerpt
from workbench.journal.batch import encode_record


def write_bundle(excerpt: Excerpt, stream: IO[bytes]) -> None:
    checksums: dict[str, str] = {}
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        lines = (encode_record(record) + b"\n" for record in excerpt.records())
        checksums[layout.RECORDS] = _add(archive, layout.RECORDS, lines)
        purged = []
        for digest in excerpt.content.hashes:
            data, name = excerpt.content.blob(digest), layout.BLOBS + digest
            if data is None:
                purged.append(digest)
                continue
            checksums[name] = _add(archive, name, [data])
            if checksums[name] != digest:
                raise StoreError(f"The store's content {digest} is damaged.")
        manifest = msgspec.json.format(msgspec.json.encode(_manifest(excerpt, purged)))
        checksums[layout.MANIFEST] = _add(archive, layout.MANIFEST, [manifest, b"\n"])
        listing = (f"{digest}  {name}\n".encode() for name, digest in checksums.items())
        _add(archive, layout.CHECKSUMS, listing)


def _add(archive: ZipFile, name: str, pieces: Iterable[bytes]) -> str:
    """Returns the member's SHA-256."""
    checksum = sha256()
    with BufferedWriter(cast(Any, archive.open(name, "w", force_zip64=True))) as member:
        for piece in pieces:
            checksum.update(piece)
            member.write(piece)
    return checksum.hexdigest()


def _manifest(excerpt: Excerpt, purged: list[str]) -> layout.Manifest:
    info = excerpt.info
    return layout.Manifest(
        layout.FORMAT,
        layout.VERSION,
        metadata.version("agent-workbench"),
        name=info.name,
        status="finished" if info.status == "finished" else "interrupted",
        started_at=info.started_at,
        updated_at=info.updated_at,
        alive_at=info.alive_at,
        last_seq=info.last_seq,
        everything=excerpt.everything,
        purged=purged,
        annotations=excerpt.annotations(),
    )
