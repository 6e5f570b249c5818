"""Where a span ran and what it called, for rows whose name is as bare as "POST"."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.analysis.conventions.otel import RESOURCE, SPAN_KIND

_ROUTES = ("http.route", "url.path", "http.target")
_PEERS = ("peer.service", "server.address", "net.peer.name", "db.system.name", "db.system")
_TOPICS = ("messaging.destination.name", "messaging.destination")
_URLS = ("url.full", "http.url")
_SUBJECTS = ("dd.delegated_agent_id", "dd.source_id", "dd.snapshot_ref")
_HOST_AND_PATH = re.compile(r"\w+://(?:[^/?#]*@)?([^/?#]*)([^?#]*)")
_KEYS = frozenset((*_URLS, *_ROUTES, *_PEERS, *_TOPICS, RESOURCE))


def span_location(name: str, attributes: Mapping[str, Any]) -> str | None:
    """As in "shop → payments /charge". Importers name a service only where it changes."""
    if _KEYS.isdisjoint(attributes):
        return None
    resource = attributes.get(RESOURCE)
    service = _first(resource, "service.name") if isinstance(resource, dict) else ""
    if service.startswith("unknown_service"):  # The SDKs' default.
        service = ""
    url = _HOST_AND_PATH.match(_first(attributes, *_URLS))
    host, path = url.groups() if url else ("", "")
    peer = "" if attributes.get(SPAN_KIND) == "server" else _first(attributes, *_PEERS) or host
    target = _first(attributes, *_ROUTES, *_TOPICS) or path
    words = service, peer and f"→ {peer}", "" if target in name else target
    return " ".join(filter(None, words)) or None


def subject(attributes: Mapping[str, Any]) -> str | None:
    """What a span of the harness fetched or called. Its contract gives them all the same names."""
    return (_first(attributes, *_SUBJECTS) or None) if "dd.recorded_by" in attributes else None


def _first(values: Mapping[str, Any], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := values.get(key), str)), "")
