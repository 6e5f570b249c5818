import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from workbench import Workbench


@pytest.fixture
def wb(monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", TracerProvider())
    with Workbench() as workbench:
        yield workbench


@pytest.fixture
def heard(wb):
    """`heard("action")` gives the data of each `healing.action` so far."""
    events = []
    wb.event_bus.subscribe_all(events.append)
    return lambda kind: [e.data for e in events if e.event_type == f"healing.{kind}"]
