"""The wire formats of models' APIs, by which a request is known whichever library sent it."""

import functools
import re

from workbench.integrations.wire import anthropic, bedrock, gemini, ollama, openai
from workbench.integrations.wire.base import Route

_FORMATS = (
    *ollama.FORMATS,
    *gemini.FORMATS,
    *bedrock.FORMATS,
    *anthropic.FORMATS,
    *openai.FORMATS,
)

may_be_route = re.compile(
    "completions|responses|messages|chat|generate|embed|images/|audio/|rerank|moderations"
    "|interactions|converse|invoke|count|Content|[Pp]redict"
).search
"""A quick test of a path or a URL, which nearly all other traffic fails."""


@functools.lru_cache(256)
def route_of(method: str, path: str) -> Route | None:
    """By the end of the path, so that any server that imitates an API is known."""
    if method in ("POST", "GET") and may_be_route(path):
        for each in _FORMATS:
            if each.method == method and (found := each.path.search(path)):
                return Route(each, found[0], found.groupdict().get("model"))
    return None
