"""A run's last answer and what was asked, for the forms in which no span can be opened."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.state import RunState
from workbench.calls.messages import Message, TextPart
from workbench.views.clipping import shorten

_CHARACTERS = 2_000
_SPANS_TRIED = 10


def last_answer(state: RunState, resolve: Resolve) -> dict[str, str]:
    """By heading: of its last outermost span that has an output, or of a later model call."""
    answering = (
        span
        for span in state.spans
        if span.end_status == "ok" and (span.parent is None or span.kind == "llm")
    )
    said: dict[str, str] = {}
    for span in islice(sorted(answering, key=lambda span: -(span.ended_at or 0)), _SPANS_TRIED):
        exchange = span.exchange(resolve)
        asked = _last_text(each for each in exchange.input_messages if each.role == "user")
        answer = _last_text(exchange.output_messages)
        if not exchange.output_messages:
            answer = _text(exchange.output)
        if answer and not said:
            said = {"Prompt": asked or _text(exchange.input), "Answer": answer}
        if said and (said["Prompt"] or asked):
            said["Prompt"] = said["Prompt"] or asked
            break
    return {heading: shorten(text, _CHARACTERS) for heading, text in said.items() if text}


def _last_text(messages: Iterable[Message]) -> str:
    texts = ("".join(p.text for p in each.parts if isinstance(p, TextPart)) for each in messages)
    return next(filter(None, reversed(list(texts))), "")


def _text(value: Any) -> str:
    if value is None or value == {}:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
