"""Reads an object of token counts, under the names of any model's API."""

from typing import Any

from workbench.calls.usage import Usage
from workbench.values.lenient import as_dict, decoded, first_amount

_INPUT = (
    "input",
    "input_tokens",
    "prompt_tokens",
    "promptTokens",
    "inputTokens",
    "prompt_token_count",
    "promptTokenCount",
)
_OUTPUT = (
    "output",
    "output_tokens",
    "completion_tokens",
    "completionTokens",
    "outputTokens",
    "candidates_token_count",
    "candidatesTokenCount",
)
_CACHE_READ = (
    "cache_read_input_tokens",
    "cached_tokens",
    "input_cached_tokens",
    "input_cache_read",
    "cache_read",
    "cacheReadInputTokens",
    "cached_content_token_count",
    "cachedContentTokenCount",
)
_CACHE_WRITE = (
    "cache_creation_input_tokens",
    "input_cache_creation",
    "cache_creation",
    "cacheWriteInputTokens",
)
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")


def read_token_counts(value: Any) -> Usage | None:
    if not (counts := as_dict(decoded(value))):
        return None
    for key in _DETAILS:
        counts = as_dict(counts.get(key)) | counts
    sent, received, read, written = (
        int(first_amount(counts, keys)) for keys in (_INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE)
    )
    if not sent and not received:
        return None
    # Under Langfuse's own names, no token is in two of the counts.
    return Usage(sent, received, read, written, bool(read or written) and "input" in counts)
