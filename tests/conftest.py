"""Fixtures and ordering for all tests."""

import gc
import os
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from opentelemetry.context import attach, get_current

from tests.support.kernel import Kernel
from workbench.journal.context import current_span

# The same examples each time, and no limit that a busy machine would break.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores keeps them busy while tests wait."""
    return len(os.sched_getaffinity(0)) + 1 if hasattr(os, "sched_getaffinity") else None


def pytest_configure(config):
    # Small chunks share out the slow tests at the end.
    if getattr(config.option, "maxschedchunk", 0) is None:
        config.option.maxschedchunk = 4


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    # Playwright keeps an event loop running on the main thread until the session ends, which
    # would break every later async test and `asyncio.run`. So its tests go last.
    items.sort(key=lambda item: "chromium" in getattr(item, "fixturenames", ()))


def pytest_collection_finish():
    # Or each full collection would walk all that was imported, and stall a test for a second.
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_store_from_the_environment(monkeypatch):
    monkeypatch.delenv("WORKBENCH_STORE", raising=False)


@pytest.fixture(autouse=True)
def _no_prices_of_the_user(monkeypatch, tmp_path_factory):
    # Not in `tmp_path`, whose contents some tests check. It is made only if a price is set.
    folder = tmp_path_factory.getbasetemp() / "prices"
    monkeypatch.setenv("WORKBENCH_PRICES", str(folder / f"{uuid4().hex}.jsonl"))


@pytest.fixture(autouse=True)
def _no_span_is_left_current():
    outer = get_current()
    yield
    left = current_span()
    attach(outer)
    assert left is None


@pytest.fixture
def no_mailbox(monkeypatch):
    """Its thread makes files in the store, which `rmtree` would stumble over."""
    for name in ("_POLL_SECONDS", "_EAGER_POLL_SECONDS"):
        monkeypatch.setattr(f"workbench.journal.commands.{name}", 3600)


@pytest.fixture
def stall_clock(monkeypatch):
    """What healing times a call by. It moves only when the test adds to `now`."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    for module in ("watchdogs", "interceptors"):
        monkeypatch.setattr(f"workbench.healing.{module}.time", clock)
    return clock


@pytest.fixture
def kernel(tmp_path):
    """A fresh kernel whose working folder is `tmp_path`."""
    with Kernel(tmp_path) as kernel:
        yield kernel


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres, monkeypatch, tmp_path_factory):
    """Of a fresh, empty database."""
    # Where its records are spooled.
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))
    return postgres.new_database()
