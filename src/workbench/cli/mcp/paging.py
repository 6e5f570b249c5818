"""Cuts any text into pages of a bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.json import encode

USUAL_BYTES, MOST_BYTES = 3_000, 24_000

# At four bytes each, they fit the smallest page beside its last line.
_PIECE_CHARACTERS = 600
_LAST_LINE_BYTES = 200


class OutOfTimeError(Exception):
    """Ends a text early. Its message says how to go on."""


def page_of(lines: Iterable[str], cursor: int, max_bytes: int) -> str:
    """The size is that in JSON. No more lines are asked for than it takes to fill the page.

    A cursor counts lines, and pieces of long ones, so it holds while a live run's figures change.
    """
    pieces: list[str] = []
    room, last_line = max_bytes - _LAST_LINE_BYTES, ""
    try:
        for piece in islice(_pieces(lines), cursor, None):
            if (room := room - len(encode(piece)) + len('""')) < 0:
                larger = f" max_bytes={MOST_BYTES} gives larger pages." * (max_bytes < MOST_BYTES)
                last_line = f"[More: repeat this call with cursor={cursor + len(pieces)}.{larger}]"
                break
            pieces.append(piece)
    except OutOfTimeError as stop:
        last_line = f"[{stop}]"
    if not (pieces or last_line):
        return f"[Nothing is left at cursor={cursor}.]"
    return f"{''.join(pieces)}\n{last_line}" if last_line else "".join(pieces)


def _pieces(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        line += "\n"
        yield from (
            line[at : at + _PIECE_CHARACTERS] for at in range(0, len(line), _PIECE_CHARACTERS)
        )
