"""A command's output on its way to the database: the start and end of each stream."""

import codecs
import re
import threading
from itertools import groupby

from workbench.execution.commands import Piece
from workbench.sandbox import Stream

STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
_NOTE_BYTES = 50
_PART_OF_WORD = re.compile(rb"\A(?:\S{0,200}\s(?=\s*\S)|[\x80-\xbf]*)")
_MAX_PIECES = 16
"""In one batch. Past that, the order between the two streams is given up."""


class Output:
    def __init__(self, max_bytes: int) -> None:
        self._tail_bytes = max_bytes // 2
        self._room = dict.fromkeys(STREAMS, max_bytes - self._tail_bytes)
        self._tails = {stream: bytearray() for stream in STREAMS}
        self._decoders = {s: codecs.getincrementaldecoder("utf-8")("replace") for s in STREAMS}
        self._lock = threading.Lock()
        self._pending: list[Piece] = []
        self._batches: list[list[Piece]] = []
        self.saved = 0
        """How many batches the database has."""

    def add(self, stream: Stream, chunk: bytes) -> bool:
        """Returns whether there is more to save. What is past the start waits for `finish`."""
        room, tail = max(self._room[stream], 0), self._tails[stream]
        self._room[stream] -= len(chunk)
        tail += chunk[room:]
        del tail[: max(len(tail) - self._tail_bytes, 0)]
        return self._keep(stream, self._decoders[stream].decode(chunk[:room]))

    def finish(self) -> None:
        for stream, tail in self._tails.items():
            past_start = -self._room[stream]
            if past_start <= len(tail):
                self._keep(stream, self._decoders[stream].decode(tail, True))
                continue
            # From a word's start if one is near, since half a secret is of no known shape.
            end = _PART_OF_WORD.sub(b"", tail[min(_NOTE_BYTES, len(tail) // 2) :], count=1)
            note = f"\n[… {past_start - len(end):,} bytes are left out …]\n"
            self._keep(stream, note + end.decode(errors="replace"))

    def _keep(self, stream: Stream, text: str) -> bool:
        if text:
            with self._lock:
                self._pending.append((stream, text))
        return bool(text)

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
