"""A command's output on its way to the database: the start of each stream, in batches."""

import codecs
import threading
from itertools import groupby

from workbench.execution.commands import Piece
from workbench.sandbox import Stream

STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
_MAX_PIECES = 16
"""In one batch. Past that, the order between the two streams is given up."""


class Output:
    def __init__(self, max_bytes: int) -> None:
        self._room = dict.fromkeys(STREAMS, max_bytes)
        self._decoders = {s: codecs.getincrementaldecoder("utf-8")("replace") for s in STREAMS}
        self._lock = threading.Lock()
        self._pending: list[Piece] = []
        self._batches: list[list[Piece]] = []
        self.saved = 0
        """How many batches the database has."""

    def add(self, stream: Stream, chunk: bytes) -> bool:
        """Returns whether any of it is kept."""
        room = self._room[stream]
        self._room[stream] -= len(chunk)
        text = self._decoders[stream].decode(chunk[:room], not chunk) if room >= 0 else ""
        if text:
            with self._lock:
                self._pending.append((stream, text))
        return bool(text)

    def finish(self) -> None:
        for stream in STREAMS:
            self.add(stream, b"")

    def unsaved(self) -> list[tuple[int, list[Piece]]]:
        """Numbered, so that saving one twice does no harm."""
        with self._lock:
            if self._pending:
                pieces = _joined(self._pending)
                if len(pieces) > _MAX_PIECES:
                    pieces = _joined(sorted(pieces, key=lambda piece: STREAMS.index(piece[0])))
                self._batches.append(pieces)
                self._pending = []
            return list(enumerate(self._batches[self.saved :], self.saved))


def _joined(pieces: list[Piece]) -> list[Piece]:
    runs = groupby(pieces, key=lambda piece: piece[0])
    return [(stream, "".join(text for _, text in run)) for stream, run in runs]
