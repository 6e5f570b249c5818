from contextlib import ExitStack

import pytest

from tests.harness.sites import MODES, write_site
from tests.harness.stranger import Stranger, spec_of
from workbench.harness import Conductor


@pytest.fixture(scope="session")
def _served_strangers():
    with ExitStack() as stack:
        yield {mode: stack.enter_context(Stranger(spec_of(mode)).serving()) for mode in MODES}


@pytest.fixture
def strangers(_served_strangers):
    """One for each grounding mode, honest until it is given a script."""
    for stranger in _served_strangers.values():
        stranger.script, stranger.turns = lambda turn: None, []
    return _served_strangers


@pytest.fixture(scope="session")
def _shared_conductor(_served_strangers, tmp_path_factory):
    agents = [{"url": each.url} for each in _served_strangers.values()]
    with Conductor(write_site(tmp_path_factory.mktemp("site"), agents)) as conductor:
        yield conductor


@pytest.fixture
def harness(_shared_conductor, strangers):
    return _shared_conductor


@pytest.fixture
def harness_with(strangers, tmp_path):
    """Opens a conductor with its own profile or agents."""
    with ExitStack() as stack:

        def open_one(agents=None, options=None, **rules):
            listed = [{"url": strangers["retrieval"].url}] if agents is None else agents
            site = write_site(tmp_path, listed, **rules)
            return stack.enter_context(Conductor(site, **options or {}))

        yield open_one
