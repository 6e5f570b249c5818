"""One test, while it is recorded or replayed."""

import dataclasses
import os
import re
import shlex
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn

import pytest

from workbench.calls.errors import Halt
from workbench.core.recording import Recording, Replay
from workbench.core.run import Run
from workbench.core.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.journal.records import EffectStarted, EventEmitted
from workbench.replay.allowed import Tools
from workbench.replay.errors import ReplayError, ReplayWarning
from workbench.replay.ignored import Patterns
from workbench.replay.plan import OnMiss
from workbench.testing.paths import recording_path

_BODY_ENDED = "pytest.teardown"
_ADVICE_FOR_NOTEBOOKS = re.compile(r"\n(To go live|Replay with) .*\Z")


@dataclasses.dataclass(frozen=True)
class Options:
    path: str | os.PathLike[str] | None = None
    _: dataclasses.KW_ONLY
    allow_unused: bool = False
    everything: bool = False
    max_cost_usd: float | None = None
    on_miss: OnMiss = "raise"
    ignore: Patterns = ()
    retry_errors: bool = False
    tools: Tools = None
    allow_hosts: Collection[str] = ()
    http: bool = False


def begin(item: pytest.Item, marker: pytest.Mark | None, wb: object) -> "RecordedTest":
    if not isinstance(wb, Workbench):
        _fail(f"The fixture `wb` has to give a Workbench, and gives a {type(wb).__name__}.")
    try:
        options = Options(*marker.args, **marker.kwargs) if marker else Options()
    except TypeError as error:
        _fail(str(error).replace("Options.__init__", "workbench_replay"))
    path, asked = recording_path(item, marker, options.path), item.config.getoption
    adds_calls = asked("workbench_record_missing")
    if asked("workbench_record") or (adds_calls and not path.exists()):
        recording = wb.record(item.name, http=options.http, max_cost_usd=options.max_cost_usd)
        recording.sees_requests = True
        return _Recorded(item, options, path, wb, recording)
    if not path.exists():
        _fail(f"There is no recording at {_shown(item, path)}.\n{_advice(item, 'make it')}")
    try:
        # Into a workbench of its own, so that the test's store gets no copy on each run.
        source = Workbench().load(path)
    except WorkbenchError as error:
        _fail(f"{error}\n{_advice(item, 'record it again')}")
    try:
        replay = wb.replay(
            source,
            name=item.name if adds_calls else None,
            on_miss="live" if adds_calls else options.on_miss,
            ignore=options.ignore,
            retry_errors=options.retry_errors,
            tools=options.tools,
            allow_hosts=options.allow_hosts,
            max_cost_usd=options.max_cost_usd,
        )
    except (WorkbenchError, ValueError) as error:
        _fail(str(error))
    return (_Extended if adds_calls else _Replayed)(item, options, path, wb, replay)


class RecordedTest:
    def __init__(
        self,
        item: pytest.Item,
        options: Options,
        path: Path,
        wb: Workbench,
        opening: Recording | Replay,
    ) -> None:
        self.passed = False
        self._item = item
        self._options = options
        self._path = path
        self._wb = wb
        self._opening = opening
        # Not as a block: an async test may run in another context than its fixtures.
        self.run: Run = opening.open()

    def fail_if_halted(self) -> None:
        try:
            self._opening.check()
        except ReplayError as error:
            self._fail_as_changed(_ADVICE_FOR_NOTEBOOKS.sub("", str(error)))
        except Halt as error:
            _fail(str(error))

    def check(self) -> None:
        """After the test's body has passed."""

    def end(self) -> str | None:
        """After its fixtures' teardown. Returns the path of a recording that was written."""
        self._opening.close()
        if self.passed:
            self.fail_if_halted()
        return None

    def _fail_as_changed(self, problem: str) -> NoReturn:
        _fail(
            f"The test no longer matches {_shown(self._item, self._path)}.\n\n{problem}\n\n"
            + _advice(self._item, "accept the change")
        )

    def _save(self) -> str:
        self.run.export(self._path, everything=self._options.everything)
        return _shown(self._item, self._path)


class _Recorded(RecordedTest):
    def check(self) -> None:
        self._wb.emit(_BODY_ENDED)

    def end(self) -> str | None:
        super().end()
        return self._save() if self.passed else None


class _Replayed(RecordedTest):
    _opening: Replay

    def check(self) -> None:
        source = self._opening.source
        due = {}
        for record in source.reader.read(source.id):
            # The calls of the fixtures' teardown are still to come.
            if isinstance(record, EventEmitted) and record.event_type == _BODY_ENDED:
                break
            if isinstance(record, EffectStarted):
                due[record.id] = record
        unused = [due[c.span_id] for c in self._opening.report().unused if c.span_id in due]
        if not unused:
            return
        lines = [f"  {c.name} {_cut(repr(source.reader.resolve(c.arguments)))}" for c in unused]
        problem = "\n".join([f"It never made {len(unused)} of the recorded calls:", *lines])
        if not self._options.allow_unused:
            self._fail_as_changed(problem)
        warnings.warn(problem, ReplayWarning, stacklevel=1)


class _Extended(_Replayed):
    """Runs the new calls live. If there are any, this run becomes the recording."""

    def check(self) -> None:
        self._wb.emit(_BODY_ENDED)
        if not self._opening.report().live:
            super().check()

    def end(self) -> str | None:
        super().end()
        return self._save() if self.passed and self._opening.report().live else None


def _cut(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:119]}…"


def _shown(item: pytest.Item, path: Path) -> str:
    here = item.config.invocation_params.dir
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _advice(item: pytest.Item, aim: str) -> str:
    test = shlex.quote(f"{_shown(item, item.path)}::{item.nodeid.partition('::')[2]}")
    return f"To {aim}, calling the live model:\n  pytest {test} --workbench-record"


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None
