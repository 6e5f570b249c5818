import pytest

from workbench.views.span_location import span_location

SHOP = {"otel.resource": {"service.name": "shop"}}


@pytest.mark.parametrize(
    ("name", "attributes", "shown"),
    [
        ("plan", {"step": 1}, None),
        ("POST", SHOP | {"server.address": "bank", "url.path": "/pay"}, "shop → bank /pay"),
        ("GET /a", {"server.address": "me", "url.path": "/a", "otel.span_kind": "server"}, None),
        ("send", {"peer.service": "kafka", "messaging.destination": "jobs"}, "→ kafka jobs"),
        ("GET", {"http.url": "https://me:secret@bank:8443/pay?key=1"}, "→ bank:8443 /pay"),
        ("main", {"otel.resource": {"service.name": "unknown_service:python"}}, None),
        ("odd", {"otel.resource": "text", "url.path": 7}, None),
    ],
)
def test_a_row_tells_what_its_name_does_not(name, attributes, shown):
    assert span_location(name, attributes) == shown
