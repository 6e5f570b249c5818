"""Inspect AI's `.eval` file: a ZIP file with the log's header, and a JSON file for each sample."""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile, ZipInfo

from workbench.interop.formats.documents import split_documents
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.source import read_text, too_large, unpack_zstd

# The second is all that a log has while it is being written.
_HEADERS = ("header.json", "_journal/start.json")
_OPENING = re.compile(rb"(?s).{30}(?:_journal/|samples/|(?:header|summaries|reductions)\.json)")
_SAMPLE = re.compile(r"(?s)samples/.*_epoch_\d+\.json")
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


def is_eval_file(file: Path) -> bool:
    try:
        with ZipFile(file) as archive:
            return not set(_HEADERS).isdisjoint(archive.namelist())
    except (BadZipFile, NotImplementedError, UnicodeDecodeError):
        with file.open("rb") as stream:
            return _OPENING.match(stream.read(64)) is not None


def archive_documents(file: Path, limit: int) -> tuple[int, Iterator[TraceDocument]]:
    """Their size, and the header followed by the samples."""
    try:
        with ZipFile(file) as archive:
            # A sample that was run again is there twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
    except (BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise ValueError(
            f"it is an Inspect log that is cut off at byte {file.stat().st_size:,}, or damaged: "
            "it lacks its list of members"
        ) from None
    if any(name.endswith("/skeleton.json") for name in members):
        raise ValueError("its samples are in chunks, which are not read. Import the original log")
    header = next(members[name] for name in _HEADERS if name in members)
    chosen = [header, *(member for name, member in members.items() if _SAMPLE.fullmatch(name))]
    if (size := sum(max(each.file_size, each.compress_size) for each in chosen)) > limit:
        raise too_large(limit)
    return size, _documents(file, chosen)


def _documents(file: Path, members: list[ZipInfo]) -> Iterator[TraceDocument]:
    with file.open("rb") as stream, ZipFile(stream) as archive:
        for member in members:
            with located(member.filename):
                documents = list(split_documents(read_text(_read(archive, stream, member))))
            yield from (document._replace(place=member.filename) for document in documents)


def _read(archive: ZipFile, stream: BinaryIO, member: ZipInfo) -> bytes:
    try:
        if member.compress_type != _ZSTANDARD:
            with archive.open(member) as unpacked:
                return unpacked.read(member.file_size + 1)
        # `zipfile` knows this method only from Python 3.14.
        stream.seek(member.header_offset)
        stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), 1)
        data = unpack_zstd(stream.read(member.compress_size), member.file_size)
    except (BadZipFile, EOFError, RuntimeError, struct.error, zlib.error) as error:
        raise ValueError(f"it is damaged ({error or 'cut off'})") from None
    if zlib.crc32(data) != member.CRC:
        raise ValueError("it is damaged (its checksum does not match)")
    return data
