"""Reads an object of token counts, under the names of any model's API."""

from typing import Any

from workbench.calls.usage import Usage
from workbench.values.lenient import as_dict, decoded, first_amount

_NAMES = {
    "input_tokens": (
        *("input", "input_tokens", "prompt_tokens", "promptTokens", "inputTokens"),
        *("prompt_token_count", "promptTokenCount"),
    ),
    "output_tokens": (
        *("output", "output_tokens", "completion_tokens", "completionTokens", "outputTokens"),
        *("candidates_token_count", "candidatesTokenCount"),
    ),
    "cache_read_tokens": (
        *("cache_read_input_tokens", "cached_tokens", "input_cached_tokens", "input_cache_read"),
        *("cache_read", "cacheReadInputTokens"),
        *("cached_content_token_count", "cachedContentTokenCount"),
    ),
    "cache_write_tokens": (
        *("cache_creation_input_tokens", "input_cache_creation", "cache_creation"),
        *("cacheWriteInputTokens", "cache_write_tokens", "input_cache_write_tokens"),
    ),
    "cache_write_5m_tokens": ("ephemeral_5m_input_tokens", "input_cache_creation_5m"),
    "cache_write_1h_tokens": ("ephemeral_1h_input_tokens", "input_cache_creation_1h"),
}
_DETAILS = (
    "prompt_tokens_details",
    "input_tokens_details",
    "input_token_details",
    "cache_creation",
)
_THOUGHTS = ("thoughts_token_count", "thoughtsTokenCount")


def read_token_counts(value: Any, *, cache_is_apart: bool = False) -> Usage | None:
    if not (given := as_dict(decoded(value))):
        return None
    counts = given
    for key in _DETAILS:
        counts = as_dict(given.get(key)) | counts
    amounts = {unit: first_amount(counts, names) for unit, names in _NAMES.items()}
    if "input" in given or "output" in given:
        amounts |= _langfuse_totals(given)
    amounts["output_tokens"] += first_amount(counts, _THOUGHTS)
    # Anthropic and Bedrock count these beside the input, and their total shows it.
    beside = "cacheReadInputTokens" in given or isinstance(given.get("cache_creation"), dict)
    return usage_of(amounts, {}, cache_is_apart=cache_is_apart or beside)


def usage_of(
    amounts: dict[str, float], context: dict[str, str], *, cache_is_apart: bool = False
) -> Usage | None:
    """Some libraries pass on a provider's input count that leaves the cached tokens out."""
    by_life = amounts.get("cache_write_5m_tokens", 0) + amounts.get("cache_write_1h_tokens", 0)
    written = amounts["cache_write_tokens"] = max(amounts.get("cache_write_tokens", 0), by_life)
    cached = amounts.get("cache_read_tokens", 0) + written
    if cache_is_apart or cached > amounts.get("input_tokens", 0):
        amounts["input_tokens"] = amounts.get("input_tokens", 0) + cached
    usage = Usage.of_amounts(amounts, context=context)
    return usage if usage.input_tokens or usage.output_tokens else None


def _langfuse_totals(counts: dict[str, Any]) -> dict[str, float]:
    """Under its own names no token is in two counts, unless the total says otherwise."""
    sides = ("input", "output")
    if first_amount(counts, ("total",)) == sum(first_amount(counts, (side,)) for side in sides):
        return {}
    return {
        f"{side}_tokens": sum(
            first_amount(counts, (name,))
            for name in counts
            if side in name and name != f"{side}_tokens"
        )
        for side in sides
    }
