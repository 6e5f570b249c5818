"""A long starting state as a tree of listings, so that what two runs begin with is listed once.

A listing is a blob, and keeps the blobs that it names alive as a run does. Where one ends depends
on its content, so a change anywhere in a list makes few new ones. This is a stored format.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar
from zlib import crc32

import msgspec
from msgspec.structs import replace

from workbench.db.errors import StoreError
from workbench.journal.payload import content_hash
from workbench.journal.pieces import FetchBlob
from workbench.journal.records import Content, Revision, StartingState
from workbench.util.cache import Cache

T = TypeVar("T")

_KIND = b"\0wbL"
"""Then a `Listing` as JSON."""
_CUT_ODDS, _MOST_ITEMS = 4, 16
"""Small, since each run names what follows the last whole listing of each level."""
_ITEM_BYTES = 100


class Listing(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A stretch of the `StartingState` fields of the same names."""

    listings: list[Content] = []
    memory: list[Content] = []
    artifacts: list[Revision] = []


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Listing).decode


def blob_of(listing: Listing) -> bytes:
    return _KIND + _encode(listing)


def listing_in(blob: bytes) -> Listing | None:
    """None for any other blob."""
    try:
        return _decode(blob[len(_KIND) :]) if blob.startswith(_KIND) else None
    except (msgspec.DecodeError, UnicodeError):
        return None


def with_listings(start: StartingState, blobs: dict[str, bytes]) -> StartingState:
    """Adds them all to `blobs`, since a purge may take those in the store before this is there."""
    of_memory, memory = _tree(start.memory, lambda some: Listing(memory=some), blobs)
    of_artifacts, artifacts = _tree(start.artifacts, lambda some: Listing(artifacts=some), blobs)
    return replace(start, listings=of_memory + of_artifacts, memory=memory, artifacts=artifacts)


def _tree(
    items: list[T], listing: Callable[[list[T]], Listing], blobs: dict[str, bytes]
) -> tuple[list[Content], list[T]]:
    """The fewest listings for the first of the items, and the rest."""
    level, start = [], 0
    for end, item in enumerate(items, 1):
        if end - start == _MOST_ITEMS or (end - start > 1 and not crc32(_encode(item)) % _CUT_ODDS):
            data, start = blob_of(listing(items[start:end])), end
            blobs[digest := content_hash(data)] = data
            level.append(Content(digest, len(data)))
    above, rest = _tree(level, Listing, blobs) if level else ([], [])
    return above + rest, items[start:]


def hashes_for(revisions: list[Revision]) -> set[str]:
    """Of all the blobs that a run needs if it begins with these."""
    blobs: dict[str, bytes] = {}
    with_listings(StartingState(artifacts=revisions, time=0), blobs)
    return _named(Listing(artifacts=revisions)).union(blobs)


def _named(listing: Listing) -> set[str]:
    contents = [*listing.listings, *listing.memory, *[each.content for each in listing.artifacts]]
    return {each.hash for each in contents} | {each.redacted for each in contents if each.redacted}


class Uses(NamedTuple):
    """Who is to keep the blobs of a batch alive."""

    own: set[str]
    """Those that are left to its run."""
    members: dict[str, set[str]]
    """By each listing among them, what it names. The store may lack some of that."""


def uses_of(blobs: Mapping[str, bytes]) -> Uses:
    members = {h: _named(found) for h, data in blobs.items() if (found := listing_in(data))}
    return Uses(set(blobs).difference(*members.values()), members)


def with_members(digests: Iterable[str], members: Mapping[str, Iterable[str]]) -> list[str]:
    """These and all that they keep alive, each listing after its members."""
    found: dict[str, None] = {}
    pending = [(digest, False) for digest in digests]
    while pending:
        digest, is_ready = pending.pop()
        if is_ready or digest not in members:
            found[digest] = None
        elif digest not in found:
            pending += [(digest, True), *((member, False) for member in members[digest])]
    return list(found)


class MissingListingError(StoreError):
    """A purge or a prune has just taken it, or else the store is damaged."""


class Expander:
    """Makes starting states whole again, and fetches what they share only once."""

    def __init__(self) -> None:
        self._known = Cache[str, tuple[list[Content], list[Revision]]]()

    def expand(self, start: StartingState, fetch: FetchBlob) -> StartingState:
        if not start.listings:
            return start
        memory, artifacts = self._items(start, fetch)
        return replace(start, listings=[], memory=memory, artifacts=artifacts)

    def _items(
        self, part: Listing | StartingState, fetch: FetchBlob
    ) -> tuple[list[Content], list[Revision]]:
        memory: list[Content] = []
        artifacts: list[Revision] = []
        for digest in (each.hash for each in part.listings):
            if (found := self._known.get(digest)) is None:
                if (listing := listing_in(fetch(digest) or b"")) is None:
                    raise MissingListingError(f"The store lacks {digest}, which a run began with.")
                found = self._items(listing, fetch)
                self._known.keep(digest, found, _ITEM_BYTES * (len(found[0]) + len(found[1])))
            memory += found[0]
            artifacts += found[1]
        return memory + part.memory, artifacts + part.artifacts
