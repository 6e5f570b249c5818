"""Tells the ids that a run generated from those that it was given or looked up."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.diff.contents import read_contents
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.util.cache import Cache

ID = re.compile(
    r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}|[0-9a-f]{16})\b",
    re.ASCII | re.IGNORECASE,
)
# Of the versions that are made of chance or time. The others, and hashes, follow from data.
_RANDOM_UUID = re.compile(r"\w{8}-?\w{4}-?[147]\w{3}-?[89ab]\w{3}-?\w{12}", re.IGNORECASE)
_MAY_HOLD_UUID = re.compile(rb'[147][0-9a-fA-F]{3}-?[89abAB][0-9a-fA-F]{3}-?\w{12}|"\$wb"')
_READING = re.compile(r"(?i)(?:^|[\W_])(?:get|find|search|look|list|fetch|read|query|select|load)")
_OWN_KEY = re.compile(
    r"(?:session|conversation|thread|trace|span|message|checkpoint|correlation|invocation)_?id$"
    r"|idempotency",
    re.IGNORECASE,
)
_in_text = Cache[int, list[str]]()
"""By its hash, since each call of a model repeats the texts of those before it."""


def generated_ids(state: RunState, resolve: Resolve) -> dict[str, str]:
    """Each with a label that says where it came from, and so is the same in a rerun."""
    labels: dict[str, str | None] = {}
    moments: list[tuple[int, bool, list[tuple[str, bool]], object]] = []
    for span in state.spans:
        labels[span.id] = labels[span.trace] = "<id>"
        if _MAY_HOLD_UUID.search(msgspec.json.encode([span.name, span.attributes, span.events])):
            contents = read_contents(span, resolve)
            given = list(dict.fromkeys(_uuids([span.name, contents.input, contents.attributes])))
            # An agent without a name may be called by its id.
            given[:0] = _uuids(span.attributes.get("gen_ai.agent.id"), is_own=True)
            made = list(_uuids(contents.output))
            call = made and _makes(span) and hash(ID.sub("", f"{span.name}({contents.input})"))
            moments.append((span.start_seq, False, given, None))
            moments.append((span.end_seq or state.seq, True, made, call))
    for _, _, ids, origin in sorted(moments, key=lambda moment: moment[:2]):
        for place, (found, is_own) in enumerate(ids):
            label = "<id>" if is_own else f"<id {hash((origin, place))}>" if origin else None
            labels.setdefault(found, label)
    return {found: label for found, label in labels.items() if label}


@lru_cache(maxsize=1024)
def _is_own_key(name: str) -> bool:
    return _OWN_KEY.search(name) is not None


def _makes(span: SpanState) -> bool:
    """A model only repeats or invents an id, and a look-up finds one that was there."""
    return span.kind in ("tool", "step") and not _READING.search(span.name)


def _uuids(value: Any, is_own: bool = False) -> Iterator[tuple[str, bool]]:
    """With whether its field says that it is the run's own, as a message's id is."""
    if isinstance(value, str):
        if (found := _in_text.get(key := hash(value))) is None:
            found = list(filter(_RANDOM_UUID.fullmatch, ID.findall(value)))
            _in_text.keep(key, found, 200 + 100 * len(found))
        yield from ((each, is_own) for each in found)
    elif isinstance(value, list):
        for item in value:
            yield from _uuids(item, is_own)
    elif isinstance(value, dict):
        is_message = "content" in value
        for name, item in value.items():
            yield from _uuids(item, _is_own_key(name) or (is_message and name == "id"))
