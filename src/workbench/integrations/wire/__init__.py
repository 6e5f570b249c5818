"""The wire formats of models' APIs, by which a request is known whichever library sent it."""

import functools

from workbench.integrations.wire import anthropic, bedrock, gemini, ollama, openai
from workbench.integrations.wire.base import Route

_FORMATS = (
    *ollama.FORMATS,
    *gemini.FORMATS,
    *bedrock.FORMATS,
    *anthropic.FORMATS,
    *openai.FORMATS,
)


@functools.lru_cache(256)
def route_of(method: str, path: str) -> Route | None:
    """By the end of the path, so that any server that imitates an API is known."""
    if method in ("POST", "GET"):
        for each in _FORMATS:
            if each.method == method and (found := each.path.search(path)):
                return Route(each, found[0], found.groupdict().get("model"))
    return None
