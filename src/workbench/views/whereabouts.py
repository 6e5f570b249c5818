"""Where a span ran and whom it called, for rows whose name is as bare as "POST"."""

from collections.abc import Mapping
from typing import Any

from workbench.interop.otel import RESOURCE, SPAN_KIND

_ROUTES = ("http.route", "url.path", "http.target")
_PEERS = ("peer.service", "server.address", "net.peer.name", "db.system.name", "db.system")
_TOPICS = ("messaging.destination.name", "messaging.destination")
_KEYS = frozenset((*_ROUTES, *_PEERS, *_TOPICS, RESOURCE))


def whereabouts(name: str, attributes: Mapping[str, Any]) -> str | None:
    """As in "shop → payments /charge". Importers name a service only where it changes."""
    if _KEYS.isdisjoint(attributes):
        return None
    resource = attributes.get(RESOURCE)
    service = _first(resource, "service.name") if isinstance(resource, dict) else ""
    peer = "" if attributes.get(SPAN_KIND) == "server" else _first(attributes, *_PEERS)
    target = _first(attributes, *_ROUTES, *_TOPICS)
    words = service, peer and f"→ {peer}", "" if target in name else target
    return " ".join(filter(None, words)) or None


def _first(values: Mapping[str, Any], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := values.get(key), str)), "")
