"""What each wire format tells. Any part of a request or a reply may be of the wrong type."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from workbench.calls.usage import Usage
from workbench.values.lenient import as_dict, as_text, first_text

Json = dict[str, Any]

_LABELS = frozenset(
    {"id", "type", "role", "name", "model", "object", "format", "finish_reason", "service_tier"}
    | {"system_fingerprint", "created_at", "toolUseId", "stop_reason", "done_reason"}
)
_PRICE_CONTEXT = ("service_tier", "speed")


class WireFormat:
    """One route of an API."""

    api: str
    """Its maker, as genai-prices names it."""
    method = "POST"
    operation: str | None = "chat"
    flavor = "default"
    """Of genai-prices' readers of usage."""
    prompt_fields: tuple[str, ...] = ("messages",)
    """A request has one of these. The first that it has is the conversation."""
    system_fields: tuple[str, ...] = ()
    needs_model = True
    is_free = takes_forms = always_streams = streams_by_default = False

    def __init__(self, path: str, **traits: Any) -> None:
        self.path = re.compile(rf"{path}/?\Z")
        vars(self).update(traits)

    def fits(self, body: Any, model: str | None) -> bool:
        """Other services have routes of the same name."""
        has_prompt = not as_dict(body).keys().isdisjoint(self.prompt_fields)
        return (has_prompt or not self.prompt_fields) and bool(model or not self.needs_model)

    def prompt(self, body: Json) -> Any:
        asked = next((body[name] for name in self.prompt_fields if name in body), None)
        asked = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
        system = next(filter(None, map(body.get, self.system_fields)), None)
        if system and isinstance(asked, list):
            return [{"role": "system", "content": as_dict(system).get("parts", system)}, *asked]
        return asked

    def assemble(self, events: list[Json]) -> Json:
        """The response that a stream's events add up to."""
        return merged(events)

    def reply(self, response: Json) -> Any:
        """The assistant's message, or a list of them."""
        return response

    def model_in(self, response: Json) -> str | None:
        return first_text(response, "model", "modelVersion")

    def text_in(self, event: Json) -> Any:
        """What it adds to the answer."""
        return None

    def is_last(self, event: Json) -> bool:
        return False

    def error_in(self, response: Json) -> str | None:
        """Of a response or an event that came with status 200."""
        error = response.get("error")
        return (first_text(as_dict(error), "message") or as_text(error)) if error else None

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        return extracted(response, host, self.api, self.flavor)


class Route(NamedTuple):
    format: WireFormat
    path: str
    """Without what a server puts before it."""
    model_in_path: str | None

    def model(self, body: Any) -> str | None:
        return first_text(as_dict(body), "model") or unquote(self.model_in_path or "") or None


def extracted(response: Json, host: str, api: str, flavor: str) -> Usage | None:
    """As the host's own provider counts, else as the API's maker does."""
    from workbench.analysis.sellers import seller_at, seller_named

    seller = seller_at(host)
    own_flavor = api if flavor == "default" and seller and seller.id != api else flavor
    told = {**response, **as_dict(response.get("usage"))}
    context = {name: value for name in _PRICE_CONTEXT if (value := first_text(told, name))}
    context = {name: value for name, value in context.items() if value != "standard"}
    for provider, kind in ((seller, own_flavor), (seller_named(api), flavor)):
        with suppress(ArithmeticError, TypeError, ValueError):
            if provider:
                amounts = vars(provider.extract_usage(response, api_flavor=kind)[1])
                usage = Usage.of_amounts(amounts, context=context)
                return usage if usage.input_tokens or usage.output_tokens or usage.details else None
    return None


def dicts(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def merged(deltas: Iterable[Json], depth: int = 8) -> Json:
    """Texts are joined, and so are the items of lists that have the same `index`."""
    values: dict[str, list[Any]] = defaultdict(list)
    for delta in deltas:
        for key, value in delta.items():
            if value is not None:
                values[key].append(value)
    return {key: _joined(key, each, depth) for key, each in values.items()}


def _joined(key: str, values: list[Any], depth: int) -> Any:
    kinds = set(map(type, values))
    if kinds == {str}:
        return next(filter(None, reversed(values)), "") if key in _LABELS else "".join(values)
    if kinds == {dict} and depth:
        return merged(values, depth - 1)
    if kinds != {list} or not depth:
        return values[-1]
    groups: dict[object, list[Any]] = defaultdict(list)
    last_id: dict[int, Any] = {}
    for item in (item for items in values for item in items):
        if isinstance(index := as_dict(item).get("index"), int):
            # Some servers give each tool call the index 0.
            last_id[index] = first_text(item, "id") or last_id.get(index)
            groups[index, last_id[index] if key == "tool_calls" else None].append(item)
        else:
            groups[len(groups)].append(item)
    return [each[0] if len(each) == 1 else merged(each, depth - 1) for each in groups.values()]


def one_or_all(messages: list[Json]) -> Any:
    return messages[0] if len(messages) == 1 else messages
