"""Values without the ids and timestamps that differ each time the same code runs."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import msgspec

from workbench.analysis.diff.generated_ids import ID
from workbench.util.cache import Cache
from workbench.values.markers import marker_kind

_IDS = re.compile(
    r"\b(?:(?:call|chatcmpl|fc|lc_run|msg|pyd_ai|req|resp|toolu)[_-]"
    r"(?=[a-z_-]{0,64}\d|[a-z]{20})[\w-]{8,}"
    r"|(?<=at )0x[0-9a-f]{6,})\b",
    re.ASCII | re.IGNORECASE,
)
_TIMES = re.compile(r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?", re.ASCII)
_SHORTEST_ID = 11
_LONG_TEXT = 200
_VOLATILE_KEYS = frozenset(
    {"created_at", "last_accessed", "request_id", "run_id", "timestamp", "tool_call_id"}
)
_UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_SLACK_SECONDS = 2

_encode = msgspec.json.Encoder(order="sorted").encode


class Normalizer:
    """A time counts as a timestamp if it falls within either run. Any other is the agent's data."""

    def __init__(self, periods: Iterable[tuple[int, int]], generated: dict[str, str]) -> None:
        """Each period is a run's first and last time, in nanoseconds."""
        self._generated = generated
        self._texts = Cache[int, str]()
        self._periods = [
            (start / 1e9 - _SLACK_SECONDS, end / 1e9 + _SLACK_SECONDS) for start, end in periods
        ]
        self._smallest_time = max(min(start for start, _ in self._periods), 1e9)

    def digest(self, value: Any) -> bytes:
        """Equal for values that differ only in ids, timestamps and the order of keys."""
        if value is None:
            return b""
        return blake2b(_encode(self._value(value)), digest_size=16).digest()

    def text(self, text: str) -> str:
        if len(text) < _SHORTEST_ID:
            return text
        text = ID.sub(lambda id: self._generated.get(id[0], id[0]), _IDS.sub("<id>", text))
        return _TIMES.sub(self._written_time, text)

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._short(value)
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict) and marker_kind(value) != "bytes":
            return {k: self._value(v) for k, v in value.items() if k not in _VOLATILE_KEYS}
        if isinstance(value, int | float) and self._smallest_time <= value < 2**63:
            return "<time>" if any(self._during(value / n) for n in _UNITS_PER_SECOND) else value
        return value

    def _short(self, text: str) -> str:
        """Remembered, since each call of a model repeats the texts of those before it."""
        if (short := self._texts.get(key := hash(text))) is None:
            short = self.text(text)
            short = short if len(short) < _LONG_TEXT else blake2b(short.encode()).hexdigest()
            self._texts.keep(key, short, _LONG_TEXT)
        return short

    def _written_time(self, match: re.Match[str]) -> str:
        try:
            time = datetime.fromisoformat(match[0])
            # Without a zone, it may be local or UTC.
            readings = (time.timestamp(), time.replace(tzinfo=time.tzinfo or UTC).timestamp())
        except (OSError, OverflowError, ValueError):
            return match[0]
        return "<time>" if any(map(self._during, readings)) else match[0]

    def _during(self, seconds: float) -> bool:
        return any(start <= seconds <= end for start, end in self._periods)
