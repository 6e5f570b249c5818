"""A large value as a tree of compressed pieces, so that what two values share is stored once.

An agent sends its whole history with each call. The JSON of a value is therefore cut at places
that depend on its content, whatever shape its framework gives it, and each piece is a blob. So is
each list of pieces. This is a stored format: a blob's first four bytes tell its kind.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import chain
from typing import cast

import zstandard

from workbench.db.errors import StoreError
from workbench.journal.payload import content_hash
from workbench.util.cache import Cache
from workbench.values.markers import PREVIEW_CHARACTERS, Marker, blob_marker

FetchBlob = Callable[[str], bytes | None]
"""Gives content by its hash, as `Reader.blob` does."""
_Blob = tuple[str, bytes]

_PIECE = b"\0wbP"
"""Then a Zstandard frame."""
_GROUP = b"\0wbG"
"""Then the SHA-256 of each of its pieces or groups."""
_VALUE = b"\0wbV"
"""Then the size of the JSON in eight bytes, and the rest as in a group."""
_KIND_BYTES, _SIZE_BYTES, _DIGEST_BYTES = 4, 8, 32

_SHORTEST_PIECE = 1024
_LONG_TEXT = 8 * 1024
_LARGEST_GROUP = 64
_SIZE_ENTRY_BYTES = 200
_BASE64 = re.compile(rb'(?<=[",])([A-Za-z0-9+/_=-]{4096,})')


_packed = Cache[bytes, list[_Blob]]()
_latest = Cache[bytes, tuple[bytes, list[int], list[list[_Blob]]]]()
"""By how it begins, the last value to be cut: its JSON, where its pieces end, and their blobs."""


def split(data: bytes, blobs: dict[str, bytes], text: object = None) -> Marker:
    """Add to `blobs` all that the JSON needs. `text` is its value, if that is text.

    Also those that an earlier record brought, since a purge or a failing disk may have taken them.
    """
    level = _blobs_of(data)
    tail: list[_Blob] = []
    while level:
        blobs.update(level)
        # A group that the next message would change is not worth a blob.
        level, rest = _groups(level)
        tail = rest + tail
    digest, root = _blob(_VALUE + len(data).to_bytes(_SIZE_BYTES) + _digests(tail))
    blobs[digest] = root
    preview = text if isinstance(text, str) else data[:PREVIEW_CHARACTERS].decode(errors="ignore")
    return blob_marker(digest, len(data), preview)


def _blobs_of(data: bytes) -> list[_Blob]:
    before, ends, blobs = _latest.get(opening := data[:_SHORTEST_PIECE]) or (b"", [], [])
    same, view = 0, memoryview(before)
    step = len(before)
    while step > _SHORTEST_PIECE:
        step = (step + 1) // 2
        same += step * (
            same + step <= len(before) and data.startswith(view[same : same + step], same)
        )
    # Where a piece ends may depend on that much of what follows.
    shared = bisect_left(ends, same - _LONG_TEXT)
    ends, blobs = ends[:shared], blobs[:shared]
    end = ends[-1] if ends else 0
    for piece in pieces_of(data, end):
        ends.append(end := end + len(piece))
        blobs.append(_packed.get(piece) or _pack(piece))
    _latest.keep(opening, (data, ends, blobs), 2 * max(len(data) - len(before), 0))
    return list(chain.from_iterable(blobs))


def pieces_of(data: bytes, start: int = 0) -> Iterator[bytes]:
    """Each ends with an object, such as a message, or in a long text before an escape."""
    brace = -1
    while start < len(data):
        # Longer far into a value, or a huge one that repeats nothing would be too many blobs.
        earliest = start + max(_SHORTEST_PIECE, start >> 10)
        if brace <= earliest:
            brace = data.find(b"}", earliest) + 1 or len(data) + _LONG_TEXT
        end = brace
        if brace - earliest > _LONG_TEXT and (escape := data.find(b"\\", earliest, brace)) > 0:
            end = escape
        yield data[start:end]
        start = end


def _pack(piece: bytes) -> list[_Blob]:
    """An image is a blob of its own, since what stands around it differs by framework."""
    parts = _BASE64.split(piece) if len(piece) > _LONG_TEXT else [piece]
    blobs = [_blob(_PIECE + zstandard.compress(part)) for part in parts if part]
    return _packed.keep(piece, blobs, 2 * len(piece))


def _groups(level: list[_Blob]) -> tuple[list[_Blob], list[_Blob]]:
    """The whole groups, and the rest. A hash ends each, so dropping old messages changes few."""
    groups, start = [], 0
    for end, (digest, _) in enumerate(level, 1):
        if (digest < "2" and end - start > 1) or end - start == _LARGEST_GROUP:
            groups.append(_blob(_GROUP + _digests(level[start:end])))
            start = end
    return groups, level[start:]


def _digests(blobs: list[_Blob]) -> bytes:
    return bytes.fromhex("".join([digest for digest, _ in blobs]))


def _blob(data: bytes) -> _Blob:
    return content_hash(data), data


def size_of_value(blob: bytes) -> int | None:
    """Of the JSON that the blob is the root of. None for any other blob."""
    is_root = blob.startswith(_VALUE)
    return int.from_bytes(blob[_KIND_BYTES : _KIND_BYTES + _SIZE_BYTES]) if is_root else None


class Joiner:
    """Puts values together again, and fetches what they share only once."""

    def __init__(self) -> None:
        self._unpacked = Cache[str, bytes | list[str]]()
        self._sizes = Cache[str, int]()

    def join(self, digest: str, fetch: FetchBlob, used: set[str] | None = None) -> bytes | None:
        """The JSON, or None if a part of it is gone. The hashes of its parts are added to `used`.

        Raises `StoreError` if they don't make up what the root says.
        """
        root = fetch(digest)
        if root is None or (left := size_of_value(root)) is None:
            return root  # Format 1 has each value in one blob.
        pending, pieces = _members(root, _KIND_BYTES + _SIZE_BYTES), []
        # Groups that name each other many times could otherwise keep this busy for ever.
        for _ in range(64 + left // 128):
            if not pending:
                break
            member = pending.pop()
            if used is not None:
                used.add(member)
            if (found := self._unpacked.get(member)) is None:
                if (blob := fetch(member)) is None:
                    return None
                found = self._unpacked.keep(member, *_unpack(member, blob, left))
            if isinstance(found, list):
                pending += found
            elif (left := left - len(found)) >= 0:
                pieces.append(found)
        if pending or left:
            raise _damaged(digest)
        return b"".join(pieces)

    def tail(
        self, root: bytes, earlier: bytes, offset: int, fetch: FetchBlob, used: set[str]
    ) -> bytes | None:
        """A value's JSON from `offset` on, if an earlier value has the same before that.

        It reads nothing of what they share. The hashes of the other parts are added to `used`.
        """
        most = size_of_value(root) or 0
        ours, theirs = (_members(each, _KIND_BYTES + _SIZE_BYTES) for each in (root, earlier))

        def part(digest: str) -> bytes | list[str]:
            if (found := self._unpacked.get(digest)) is not None:
                return found
            return self._unpacked.keep(digest, *_unpack(digest, fetch(digest) or b"", most))

        def size(digest: str) -> int:
            if (known := self._sizes.get(digest)) is not None:
                return known
            found = part(digest)
            total = len(found) if isinstance(found, bytes) else sum(map(size, found))
            return self._sizes.keep(digest, total, _SIZE_ENTRY_BYTES)

        def pieces(pending: list[str]) -> Iterator[bytes]:
            while pending:
                if pending is ours:
                    used.add(pending[-1])
                if isinstance(found := part(pending.pop()), bytes):
                    yield found
                else:
                    pending += found

        try:
            while ours and theirs:
                if ours[-1] == theirs[-1] and size(ours[-1]) <= offset:
                    offset -= size(ours.pop())
                    theirs.pop()
                    continue
                groups = [each for each in (ours, theirs) if isinstance(part(each[-1]), list)]
                if not groups:
                    break
                larger = max(groups, key=lambda each: size(each[-1]))
                used.update(larger[-1:] if larger is ours else ())
                larger += cast(list[str], part(larger.pop()))
            rest, more = b"", pieces(ours)
            for piece in pieces(theirs):
                shared = piece[:offset]
                while len(rest) < len(shared) and (added := next(more, b"")):
                    rest += added
                if not rest.startswith(shared):
                    return None
                rest, offset = rest[len(shared) :], offset - len(shared)
                if not offset:
                    break
            return b"".join([rest, *more]) if sum(map(size, ours)) <= most else None
        except (StoreError, RecursionError):
            return None  # `join` tells what is wrong.


def _unpack(digest: str, blob: bytes, most: int) -> tuple[bytes | list[str], int]:
    if blob.startswith(_GROUP) and len(blob) <= _KIND_BYTES + _LARGEST_GROUP * _DIGEST_BYTES:
        return _members(blob, _KIND_BYTES), 4 * len(blob)
    frame = blob[_KIND_BYTES:]
    try:
        if blob.startswith(_PIECE) and 0 < (size := zstandard.frame_content_size(frame)) <= most:
            return zstandard.decompress(frame), size
    except zstandard.ZstdError as error:
        raise _damaged(digest) from error
    raise _damaged(digest)


def _members(blob: bytes, start: int) -> list[str]:
    """The last first."""
    places = range(start, len(blob), _DIGEST_BYTES)
    return [blob[at : at + _DIGEST_BYTES].hex() for at in reversed(places)]


def _damaged(digest: str) -> StoreError:
    return StoreError(f"The content {digest} is damaged.")
