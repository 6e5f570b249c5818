"""A run as one HTML file: the cockpit, its keyframe, and the answer to each request it can make."""

import gzip
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice, product
from typing import IO, Any, get_args

import msgspec

from workbench.components.projections import renderers_for
from workbench.errors import WorkbenchError
from workbench.interop.excerpt import Excerpt
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.batch import (
    BATCH_RECORDS,
    LARGE_VALUE_BYTES,
    Batch,
    RunHeader,
    encode_record,
)
from workbench.journal.pieces import pieces_of
from workbench.journal.reader import Reader
from workbench.journal.stores.ram import RamStore
from workbench.values.limits import MIB
from workbench.views.feed import Feed
from workbench.views.protocol.replies import Answer
from workbench.views.protocol.requests import RendererRequest, Request
from workbench.views.protocol.rows import Renderer
from workbench.widgets import page
from workbench.widgets.frozen import run_html

_PART_BYTES = MIB
_STILL_RUNNING = "The run was still going when this copy was made, so it reads as interrupted."
_NEEDS_A_PROCESS = {"prompt", "open", "compare", "session", "more_turns"}


def write_html(excerpt: Excerpt, stream: IO[bytes]) -> None:
    info, reader = excerpt.info, _copy(excerpt)
    feed = Feed(reader, info.id)
    frame = feed.poll()
    if frame is None or frame.head.problem or feed.run is None:
        raise WorkbenchError(feed.head.problem or "The run cannot be read.")
    figures = any(_is_figure(reader.blob(digest) or b"") for digest in feed.run.contents)
    renderers = renderers_for(feed.run.all.ui)
    rules = page.policy("exported", figures=figures or bool(renderers))
    stream.write(page.opening(f"{info.name} · Workbench", rules).encode())
    stream.write(f'<main id="wb-static">{run_html(reader, info.id)}</main>\n'.encode())
    # In parts, so that the page unpacks only what is asked for.
    pieces = _Parts(stream, "wb-pieces")
    answers = _Parts(stream, "wb-answers")
    places: dict[bytes, int] = {}
    keys = []
    for key, answer in _answers(feed, renderers, figures=figures):
        keys.append(key)
        if len(encoded := msgspec.json.encode(answer)) <= LARGE_VALUE_BYTES:
            answers.add(encoded)
            continue
        # The answer about each call of a model repeats most of the one before.
        numbers = []
        for piece in pieces_of(encoded):
            if (digest := sha256(piece).digest()) not in places:
                places[digest] = pieces.add(msgspec.json.encode(piece.decode()))
            numbers.append(places[digest])
        answers.add(msgspec.json.encode(numbers))
    saved = {"keys": keys, "answers": answers.close(), "pieces": pieces.close()}
    if info.status == "running":
        frame.head.problem = _STILL_RUNNING
    stream.write(_data("wb-run", {"frame": frame, **saved}))
    stream.write(page.ending("exported", renderers=bool(renderers)).encode())


def _copy(excerpt: Excerpt) -> Reader:
    """A store with the excerpt alone, so that no answer can hold more than that."""
    info, store, records = excerpt.info, RamStore(), excerpt.records()
    run, last = RunHeader(info.id, info.name, info.origin, info.started_at), info.last_seq
    while part := list(islice(records, BATCH_RECORDS)):
        data = b"\n".join(map(encode_record, part))
        store.append([Batch(run, part[0].seq, part[-1].seq, part[-1].time, data, {})])
    content = excerpt.content
    blobs = {key: blob for key in content.hashes if (blob := content.blob(key)) is not None}
    store.append([Batch(run, last + 1, last, info.alive_at, b"", blobs)])
    if info.status == "finished":
        store.append([Batch(run, last + 1, last, info.updated_at, b"", {}, finishes=True)])
    copy = Reader(store)
    AnnotationStore(copy).add(info.id, *excerpt.annotations())
    return copy


def _is_figure(content: bytes) -> bool:
    if b'"layout"' not in content:
        return False
    try:
        value = msgspec.json.decode(content)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and isinstance(value.get("data"), list) and "layout" in value


def _answers(
    feed: Feed, renderers: list[Renderer], *, figures: bool
) -> Iterator[tuple[str, Answer]]:
    """Puts every request whose fields name something in the run, so new kinds need no entry."""
    run = feed.run
    assert run
    left_out = _NEEDS_A_PROCESS if figures else _NEEDS_A_PROCESS | {"plotly"}
    kinds = get_args(Request.__annotations__["ask"])
    kinds = tuple(kind for kind in kinds if kind.__struct_config__.tag not in left_out)
    fixed: dict[str, Any] = {"run": [run.run_id], "full": [False]}

    def ask_all(**choices: Any) -> Iterator[tuple[str, Answer]]:
        for kind in kinds:
            fields = kind.__struct_fields__
            if set(fields) - fixed.keys() == choices.keys():
                for values in product(*((fixed | choices)[name] for name in fields)):
                    yield from _asked(feed, kind(*values))

    yield from ask_all()
    for name in renderers:
        yield from _asked(feed, RendererRequest(name))
    yield from ask_all(span=[None, *run.all.spans])
    yield from ask_all(seq=[row.seq for row in run.all.events if row.cut])
    # Each answer may name more large values.
    done: set[str] = set()
    while hashes := sorted({*run.contents, *run.blobs} - done):
        done.update(hashes)
        yield from ask_all(hash=hashes)


def _asked(feed: Feed, ask: Any) -> Iterator[tuple[str, Answer]]:
    answer = feed.answer(Request("", ask)).answer
    yield msgspec.json.encode(msgspec.to_builtins(ask), order="sorted").decode(), answer
    if getattr(answer, "cut", False) and getattr(ask, "full", None) is False:
        yield from _asked(feed, msgspec.structs.replace(ask, full=True))


class _Parts:
    """Numbered JSON values, written as a row of elements."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._held: list[msgspec.Raw] = []
        self._bytes = 0
        self._starts = [0]

    def add(self, encoded: bytes) -> int:
        if self._held and self._bytes + len(encoded) > _PART_BYTES:
            self._write()
        self._held.append(msgspec.Raw(encoded))
        self._bytes += len(encoded)
        return self._starts[-1] + len(self._held) - 1

    def close(self) -> list[int]:
        """Returns the number of each part's first value."""
        self._write()
        return self._starts[:-1]

    def _write(self) -> None:
        self._stream.write(_data(f"{self._name}-{len(self._starts) - 1}", self._held))
        self._starts.append(self._starts[-1] + len(self._held))
        self._held, self._bytes = [], 0


def _data(name: str, value: object) -> bytes:
    """As Base64, in which no agent's text can close the element."""
    packed = b64encode(gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0))
    return b'<script type="text/plain" id="%s">%s</script>\n' % (name.encode(), packed)
