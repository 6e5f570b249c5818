"""What a stored response says, whole or as the events of a stream."""

from functools import cached_property
from typing import Any

from workbench.calls.usage import Usage
from workbench.integrations.http.framing import events_in, parsed
from workbench.integrations.wire.base import Json, WireFormat, dicts
from workbench.values.lenient import as_dict, first_amount, first_text

_FIRST_ERROR_STATUS = 400
_MOST_SHOWN = 1000


class Response:
    """But for `add` and what it changes, it is read once it has ended."""

    def __init__(self, wire: WireFormat | None, host: str = "") -> None:
        self.head: Json = {}
        self._wire, self._host = wire, host
        self._texts: list[str] = []
        self._events: list[Json] = []
        self._latest: list[Json] = []

    def add(self, item: str | bytes) -> None:
        if isinstance(item, str):
            self._latest = events_in(item) if self._wire else []
            self._events += self._latest
            if not self._events and (self._wire or len(self._texts) < _MOST_SHOWN):
                self._texts.append(item)

    def latest_text(self) -> str:
        texts = map(self._wire.text_in, self._latest) if self._wire else ()
        return "".join(text for text in texts if isinstance(text, str))

    @property
    def is_over(self) -> bool:
        """Whether the last event has come, whatever the connection then did."""
        return bool(self._wire and self._events and self._wire.is_last(self._events[-1]))

    @property
    def is_refused(self) -> bool:
        return bool(self.head["status"] >= _FIRST_ERROR_STATUS)

    @cached_property
    def whole(self) -> Any:
        # Gemini can stream one JSON array.
        body = parsed(self.head.get("body") or "".join(self._texts))
        if self._wire and (events := self._events or dicts(body)):
            return self._wire.assemble(events)
        return body

    @cached_property
    def failure(self) -> str | None:
        if self.is_refused:
            return f"HTTP {self.head['status']}: {self.head.get('body', '')!s:.2000}"
        told = [*self._events, as_dict(self.whole)]
        return next(filter(None, map(self._wire.error_in, told)), None) if self._wire else None

    @cached_property
    def usage(self) -> Usage | None:
        """A refusal costs nothing."""
        if self._wire is None or self.head["status"] >= 300:
            return Usage()
        return self._wire.usage(as_dict(self.whole), self._host, self.head["headers"])

    @property
    def reply(self) -> Any:
        if not (self._wire and isinstance(self.whole, dict)) or self.is_refused:
            return self.head.get("body", "".join(self._texts)) if self.whole is None else self.whole
        return self._wire.reply(self.whole)

    def attributes(self, *, is_paid: bool) -> Json:
        told = {"http.response.status_code": self.head["status"], "output": self.reply}
        if not (is_paid and self._wire):
            return told
        whole = as_dict(self.whole)
        named = {
            "gen_ai.response.model": self._wire.model_in(whole),
            "gen_ai.response.id": first_text(whole, "id", "responseId"),
            "gen_ai.usage.cost": first_amount(as_dict(whole.get("usage")), ["cost"]),
        }
        present = {key: value for key, value in named.items() if value}
        return {**told, **present, **(self.usage or Usage()).attributes()}
