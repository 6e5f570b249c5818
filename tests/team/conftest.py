from contextlib import contextmanager

import pytest


@pytest.fixture
def outage(postgres):
    """A block during which the server is down, after a crash."""

    @contextmanager
    def outage():
        postgres.stop()
        try:
            yield
        finally:
            postgres.start()

    return outage
