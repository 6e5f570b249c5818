"""The hooks and fixtures. pytest loads this for everyone, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from workbench.core.run import Run
    from workbench.core.workbench import Workbench
    from workbench.testing.recorded_test import RecordedTest

MARKER = "workbench_replay"
_FIXTURE = "workbench_run"
_TEST: pytest.StashKey[RecordedTest] = pytest.StashKey()
_WRITTEN: pytest.StashKey[list[str]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("workbench", "replaying recorded agent runs")
    group.addoption(
        "--workbench-record",
        action="store_true",
        help="Run the selected replay tests live, and save the recording of each that passes.",
    )
    group.addoption(
        "--workbench-record-missing",
        action="store_true",
        help="The same, but only for the tests that have no recording.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{MARKER}(path=None, *, allow_unused=False, everything=False, max_cost_usd=None): "
        "serve the test its model and tool calls from a .wbrun recording.",
    )


@pytest.fixture
def wb() -> Iterator[Workbench]:
    """A Workbench in RAM. Override it with your application's, if your agent uses its memory."""
    from workbench.core.workbench import Workbench

    workbench = Workbench()
    yield workbench
    workbench.close()


@pytest.fixture
def workbench_run(request: pytest.FixtureRequest, wb: Workbench) -> Iterator[Run]:
    """Replays the test's recording, or records it. Gives the run that the test is making."""
    from workbench.testing.recorded_test import begin

    test = request.node.stash[_TEST] = begin(
        request.node, request.node.get_closest_marker(MARKER), wb
    )
    yield test.run
    del request.node.stash[_TEST]
    if written := test.end():
        request.config.stash.setdefault(_WRITTEN, []).append(written)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """Begin before the test's other fixtures, which may call the agent too."""
    if not isinstance(item, pytest.Function):
        return
    if _FIXTURE in item.fixturenames or item.get_closest_marker(MARKER):
        definitions = item._fixtureinfo.name2fixturedefs  # noqa: SLF001
        names = item.fixturenames
        shared = [n for n in names if n in definitions and definitions[n][-1].scope != "function"]
        item.fixturenames = list(dict.fromkeys([*shared, _FIXTURE, *names]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    test = item.stash.get(_TEST, None)
    if test is None:
        return (yield)
    try:
        yield
    except (Exception, pytest.fail.Exception):
        # Whatever else went wrong after a miss most likely follows from it.
        test.fail_if_halted()
        raise
    test.fail_if_halted()
    test.check()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and (test := item.stash.get(_TEST, None)):
        test.passed = report.passed
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    for path in terminalreporter.config.stash.get(_WRITTEN, []):
        terminalreporter.write_line(f"Workbench recorded {path}")
