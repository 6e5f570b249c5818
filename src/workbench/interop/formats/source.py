"""The bytes of a file or a request: unpacked, and no more than a limit."""

import gzip
import json
import mmap
import re
import zlib
from io import BufferedIOBase, BufferedReader
from pathlib import Path

import zstandard

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_MAGIC = b"\x1f\x8b"
# The magic, the method, the flags, a time, the level and the operating system.
_MEMBER_HEADER = re.compile(rb"(?s)\x1f\x8b\x08[\x00-\x1f].{4}[\x00\x02\x04][\x00-\x13\xff]")
_SMALLEST_MEMBER = 20
_BEST_RATIO = 1032
_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 4096
# Unpacks to at most 32 MiB.
_ZSTD_STEP_BYTES = 1024


class TooLargeError(ValueError):
    pass


def too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        f"it is larger than the limit of {limit:,} bytes, unpacked (`import_bytes`)"
    )


def read_file(file: Path, limit: int) -> bytes:
    """Raises `OSError`, or `ValueError` if it is too large or its compression is damaged."""
    size = file.stat().st_size
    if size > limit:
        raise too_large(limit)
    with file.open("rb") as stream:
        if _declares_more(stream, size, limit):
            raise too_large(limit)
        data = read_stream(stream, limit, size)
    return unpack_zstd(data, limit) if data.startswith(ZSTD_MAGIC) else data


def unpack_zstd(data: bytes, limit: int) -> bytes:
    """Frame by frame, since zstandard's own reader takes a stream that is cut off as whole."""
    unpacker = zstandard.ZstdDecompressor()
    frame, chunks, size, at = unpacker.decompressobj(), [], 0, 0
    while at < len(data):
        if frame.eof:
            frame = unpacker.decompressobj()
        step = data[at : at + _ZSTD_STEP_BYTES]
        try:
            chunks.append(frame.decompress(step))
        except zstandard.ZstdError as error:
            raise ValueError(f"its zstd stream is damaged after byte {at:,} ({error})") from None
        at += len(step) - len(frame.unused_data)
        if (size := size + len(chunks[-1])) > limit:
            raise too_large(limit)
    if not frame.eof:
        raise ValueError(f"its zstd stream is cut off at byte {len(data):,}")
    return b"".join(chunks)


def read_text(data: bytes) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            raise ValueError(f"it is cut off inside a character, at byte {len(data):,}") from None
        raise ValueError(f"byte {error.start:,} is not {error.encoding} text") from None
    if not text or text.isspace():
        raise ValueError("it is empty")
    return text


def _declares_more(stream: BufferedReader, size: int, limit: int) -> bool:
    """Each member of a gzip file ends with its unpacked size."""
    if size * _BEST_RATIO <= limit or stream.peek(2)[:2] != _GZIP_MAGIC:
        return False
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = declared = 0
        while found := _MEMBER_HEADER.search(data, start + _SMALLEST_MEMBER):
            end = found.start()
            member = int.from_bytes(data[end - 4 : end], "little")
            # Else the bytes only look like a header.
            if member > (end - start) * _BEST_RATIO or _unpacked(data[end : end + 256]) is None:
                return False
            start, declared = end, declared + member
            if declared > limit:
                return True
        last, head = int.from_bytes(data[-4:], "little"), data[start : start + _SAMPLE_BYTES]
    if declared + last <= limit:
        return False
    # A sample must agree, in case the file is only cut off.
    return len(_unpacked(head) or b"") / len(head) * (size - start) > (limit - declared) / 2


def _unpacked(head: bytes) -> bytes | None:
    try:
        return zlib.decompressobj(wbits=31).decompress(head)
    except zlib.error:
        return None


def read_stream(stream: BufferedReader, limit: int, size: int = 0) -> bytes:
    """`size` is a guess, as a pipe does not tell its own."""
    if stream.peek(2)[:2] != _GZIP_MAGIC:
        return _read_at_most(stream, limit, size)
    try:
        with gzip.GzipFile(fileobj=stream) as unpacked:
            return _read_at_most(unpacked, limit, 0)
    except EOFError:
        raise ValueError("its gzip stream is cut off") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"its gzip stream is damaged ({error})") from None


def _read_at_most(stream: BufferedIOBase, limit: int, size: int) -> bytes:
    chunks = []
    left = limit
    while chunk := stream.read(min(size or _CHUNK_BYTES, left + 1)):
        chunks.append(chunk)
        left, size = left - len(chunk), 0
        if left < 0:
            raise too_large(limit)
    return b"".join(chunks)
