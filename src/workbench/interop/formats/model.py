"""What every format reads, and what it produces."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from workbench.errors import WorkbenchError
from workbench.journal.records import SpanEvent


class TraceFileError(WorkbenchError):
    """A trace file could not be imported. Nothing of it was stored."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Adds the place to the message of a `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in {place}, {error}" if place else error) from None


Advance = Callable[[int], None]
"""Told how many more bytes have been read."""


def unobserved(size: int) -> None:
    pass


class TraceDocument(NamedTuple):
    """One JSON value of a file, with its top level split up and the rest still unparsed."""

    fields: Mapping[str, Raw]
    """Empty if the value is not an object."""
    place: str
    """For error messages, such as `line 3`. Empty if it is the whole file."""
    advance: Advance = unobserved
    """For a reader whose documents can be long."""
    array: str | None = None
    """The place of the array of which it is an item."""

    @property
    def size(self) -> int:
        return sum(map(len, self.fields.values()))

    def has(self, *keys: str) -> bool:
        return all(key in self.fields for key in keys)

    def has_any(self, *keys: str) -> bool:
        return any(key in self.fields for key in keys)

    def get(self, key: str) -> Any:
        return msgspec.json.decode(self.fields[key]) if key in self.fields else None

    def parsed(self) -> dict[str, Any]:
        return {key: msgspec.json.decode(raw) for key, raw in self.fields.items()}


class ImportedSpan(Struct, kw_only=True, gc=False):
    """Ids are lower-case hex, times are nanoseconds, and values are plain Python values."""

    trace: str
    id: str
    parent: str | None
    name: str
    start: int
    end: int | None
    """None if it never ended."""
    attributes: dict[str, Any]
    events: list[SpanEvent]
    resource: dict[str, Any]
    error: str | None
    """The status's description, which may be empty, if the span failed."""
    part: int | None = None
    """Set if other parts with its id are to be merged with it. In a conflict the lowest wins."""
    shared: dict[str, list[Any]] | None = None
    """Further attributes: lists whose items other spans hold too, such as a chat's history."""
    ranks: tuple[int, int] | None = None
    """Where its start and its end go among those of the same instant, if the file tells."""


class Format(NamedTuple):
    name: str
    recognises: Callable[[TraceDocument], bool]
    read: Callable[[TraceDocument], Iterable[ImportedSpan]]
    """Raises `ValueError`, naming the place within the document, if that is malformed."""
