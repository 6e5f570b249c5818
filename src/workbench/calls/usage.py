"""The tokens of a model call, in one form whatever reported them."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

USAGE_ATTRIBUTE = "workbench.usage"
"""A `Usage` as JSON, or one of the next two. It outranks what a framework writes there."""
UNKNOWN = "unknown"
"""A model answered, and did not say how many tokens it took."""
REPEATED = "repeated"
"""Another span tells of the same call."""

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Usage(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """The tokens of one call. Cached tokens are a part of the input, not an addition to it."""

    input_tokens: _Count = 0
    output_tokens: _Count = 0
    cache_read_tokens: _Count = 0
    cache_write_tokens: _Count = 0
    details: dict[str, float] = {}
    """Other amounts that may have a price, as genai-prices names them: `cache_write_1h_tokens`."""
    context: dict[str, str] = {}
    """What chooses among a model's prices, such as `service_tier`."""
    parts: "list[Usage]" = []
    """If it is billed as several calls. Their tokens add up to its own."""
    model: str | None = None
    """Of a part that another model made."""

    @classmethod
    def of_parts(cls, parts: Sequence["Usage"]) -> "Usage":
        if len(parts) == 1:
            return parts[0]
        return cls(
            sum(part.input_tokens for part in parts),
            sum(part.output_tokens for part in parts),
            sum(part.cache_read_tokens for part in parts),
            sum(part.cache_write_tokens for part in parts),
            parts=list(parts),
        )

    @classmethod
    def of_amounts(cls, amounts: dict[str, Any], **rest: Any) -> "Usage":
        """From amounts under genai-prices' names."""
        details = {unit: float(amount) for unit, amount in amounts.items() if amount}
        counts: Any = {name: int(details.pop(name, 0)) for name in cls.__struct_fields__[:4]}
        return cls(**counts, details=details, **rest)

    def split(self) -> tuple[int, int, int, int]:
        """Input that was not cached, cache reads, cache writes and output."""
        read, written = self.cache_read_tokens, self.cache_write_tokens
        fresh = self.input_tokens - read - written
        return self.input_tokens if fresh < 0 else fresh, read, written, self.output_tokens

    def attributes(self) -> dict[str, int | str]:
        """As a span holds them. What was not reported is left out."""
        counts = {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cache_read.input_tokens": self.cache_read_tokens,
            "cache_creation.input_tokens": self.cache_write_tokens,
        }
        told = {f"gen_ai.usage.{name}": count for name, count in counts.items() if count}
        return {**told, USAGE_ATTRIBUTE: msgspec.json.encode(self).decode()} if told else {}


def read_usage(attribute: Any) -> Usage | None:
    try:
        usage = msgspec.json.decode(attribute, type=Usage)
    except (msgspec.DecodeError, RecursionError, TypeError, UnicodeError):
        return None
    return usage
