"""Cuts a stream's bytes into items that are stored as text, so that redaction can read them."""

import json
import re
import struct
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any
from zlib import crc32

from workbench.integrations.wire.base import Json, dicts
from workbench.integrations.wire.openai import DONE

_AMAZON = "amazon.eventstream"
_LINE_TYPES = ("event-stream", "ndjson", "jsonl", "json-seq")
_LINE_BREAK = re.compile(r"[\r\n]")
_PRELUDE, _CHECKSUM, _TEXT_HEADER = 12, 4, 7


def is_stream(content_type: str) -> bool:
    return any(kind in content_type for kind in (*_LINE_TYPES, _AMAZON, "audio/"))


def framing_of(content_type: str) -> "Framing":
    if _AMAZON in content_type:
        return AmazonFrames()
    return Lines() if any(kind in content_type for kind in ("json", "event-stream")) else Framing()


def parsed(text: Any) -> Any:
    with suppress(RecursionError, TypeError, ValueError):
        return json.loads(text)
    return None


def events_in(item: str | bytes) -> list[Json]:
    """Of server-sent events, or of lines of JSON."""
    lines = _LINE_BREAK.split(item) if isinstance(item, str) else ()
    texts = (
        line.removeprefix("data:").strip() for line in lines if line.startswith(("data:", "{"))
    )
    return dicts([DONE if text == "[DONE]" else parsed(text) for text in texts])


class Framing:
    def __init__(self) -> None:
        self.rest = bytearray()

    def cut(self, chunk: bytes) -> list[tuple[bytes, bytes]]:
        """The items that are whole now, each as it came and as it is to be stored."""
        return [(chunk, chunk)]

    def restored(self, item: str | bytes) -> bytes:
        return item.encode() if isinstance(item, str) else item


class Lines(Framing):
    """So that no character or secret is cut in two."""

    def cut(self, chunk: bytes) -> list[tuple[bytes, bytes]]:
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self.rest += chunk
            return []
        lines, self.rest = bytes(self.rest) + chunk[:end], bytearray(chunk[end:])
        return [(lines, lines)]


class AmazonFrames(Framing):
    """A binary frame is stored as a server-sent event, `{its type: its payload}`."""

    def cut(self, chunk: bytes) -> list[tuple[bytes, bytes]]:
        self.rest += chunk
        items = []
        while len(self.rest) >= _PRELUDE:
            size, _, checksum = struct.unpack_from(">III", self.rest)
            is_sound = size > _PRELUDE and checksum == crc32(self.rest[:8])
            if is_sound and size > len(self.rest):
                break
            frame = bytes(self.rest[: size if is_sound else None])
            del self.rest[: len(frame)]
            items.append((frame, _as_event(frame)))
        return items

    def restored(self, item: str | bytes) -> bytes:
        is_frame = isinstance(item, str) and item.startswith('data: {"') and item.endswith("}\n\n")
        events = events_in(item) if is_frame else []
        if len(events) != 1 or len(events[0]) != 1:
            return super().restored(item)
        ((kind, payload),) = events[0].items()
        if kind == "chunk":
            payload = {"bytes": b64encode(json.dumps(payload).encode()).decode()}
        message = "exception" if kind.endswith("Exception") else "event"
        named = {f":{message}-type": kind, ":message-type": message}
        headers = b"".join(
            struct.pack(f">B{len(name)}sBH", len(name), name.encode(), _TEXT_HEADER, len(value))
            + value.encode()
            for name, value in {**named, ":content-type": "application/json"}.items()
        )
        body = headers + json.dumps(payload).encode()
        sizes = struct.pack(">II", _PRELUDE + len(body) + _CHECKSUM, len(headers))
        frame = sizes + struct.pack(">I", crc32(sizes)) + body
        return frame + struct.pack(">I", crc32(frame))


def _as_event(frame: bytes) -> bytes:
    """A frame of another kind stays as it is."""
    with suppress(LookupError, RecursionError, TypeError, ValueError):
        at, end = _PRELUDE, _PRELUDE + int.from_bytes(frame[4:8])
        headers = {}
        while at < end and frame[value := at + 1 + frame[at]] == _TEXT_HEADER:
            name, at = (
                frame[at + 1 : value],
                value + 3 + int.from_bytes(frame[value + 1 : value + 3]),
            )
            headers[name] = frame[value + 3 : at].decode("ascii")
        kind = headers[b":%s-type" % headers[b":message-type"].encode()]
        payload = json.loads(frame[end:-_CHECKSUM])
        if kind == "chunk":
            payload = json.loads(b64decode(payload["bytes"]))
        return f"data: {json.dumps({kind: payload}, ensure_ascii=False)}\n\n".encode()
    return frame
