"""What decides a model's answer, and is not in its call's key.

A replay may be served where the server has another address. But to a cache, a model of the same
name on another port is another model.
"""

from collections.abc import Mapping

from workbench.calls.call import Call
from workbench.integrations.http.call import HttpCall
from workbench.util.patching import guarded
from workbench.values.fingerprint import fingerprint
from workbench.values.reach import reached_from

_FEATURE_HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta")


@guarded
def responder_of(call: Call, owner: Mapping[str, str]) -> str:
    """`owner` has the fingerprints of a method's object."""
    if isinstance(call, HttpCall):
        url = call.request.url
        where = f"{url.netloc.rpartition('@')[2]}{url.path}"
        return fingerprint([where, _features(call.request.headers)], 2)
    if call.code:
        code = getattr(call.code, "__func__", call.code)
        return fingerprint([owner, reached_from(("", code))])
    if model := getattr(call, "sender", None):  # Pydantic AI's.
        settings = {**(model.settings or {}), **(call.arguments.get("model_settings") or {})}
        urls = [each.base_url for each in getattr(model, "models", [model])]
        return fingerprint([urls, _features(settings.get("extra_headers") or {})])
    return fingerprint(getattr(call, "owner", None))  # LangChain's has only some in its key.


def _features(headers: Mapping[str, str]) -> str:
    return str(sorted(each for each in headers.items() if each[0].lower() in _FEATURE_HEADERS))
