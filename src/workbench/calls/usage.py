"""The tokens of a model call, in one form whatever reported them."""

from msgspec import Struct


class Usage(Struct, frozen=True, gc=False):
    """The tokens of one call. Cached tokens are a part of the input, not an addition to it."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_apart: bool = False
    """Set if the recorder is known to leave the cached tokens out of the input after all."""

    def attributes(self) -> dict[str, int]:
        """As a span holds them. What was not reported is left out."""
        counts = {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cache_read.input_tokens": self.cache_read_tokens,
            "cache_creation.input_tokens": self.cache_write_tokens,
        }
        return {f"gen_ai.usage.{name}": count for name, count in counts.items() if count}
