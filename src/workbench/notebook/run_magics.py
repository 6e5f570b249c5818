"""`%workbench record`, `replay`, `fork`, `step`, `stop` and `load`."""

import base64
import keyword
import math
import re
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from workbench.calls.recording import recording_of
from workbench.core.run import Run
from workbench.core.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.journal.records import SpanStarted
from workbench.notebook.open_run import OpenRecording, OpenReplay
from workbench.notebook.run_control import RunControl, run_control
from workbench.replay.allowed import tools_from
from workbench.widgets.wording import counted


def record_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="+", help="of the new run")
    parser.add_argument("--http", action="store_true", help="record all HTTP requests")
    _add_run_options(parser)


def record(wb: Workbench, arguments: Namespace) -> None:
    control, name = run_control(), " ".join(arguments.name)
    if not name.strip():
        raise WorkbenchError("A run needs a name.")
    recording = wb.record(name, http=arguments.http, max_cost_usd=arguments.max_cost_usd)
    opened = control.start(lambda: OpenRecording(wb, recording))
    print(f"Recording {opened.name!r}, until `%workbench stop`.")
    _follow(control, opened.run, arguments)


def replay_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="+", help="a run's name or id, a variable, or a .wbrun file")
    parser.add_argument("--fork-at", metavar="SPAN_ID", help="run calls live from this span on")
    parser.add_argument("--pause", action="store_true", help="wait at the first live call")
    parser.add_argument(
        "--on-miss",
        choices=("raise", "live", "next"),
        default="raise",
        help="what becomes of a call that was not recorded",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        type=_pattern,
        metavar="PATTERN",
        help="dates, uuids or a regular expression: text to leave out when calls are compared",
    )
    parser.add_argument("--retry-errors", action="store_true", help="run the failed calls again")
    parser.add_argument(
        "--tools",
        action="append",
        metavar="NAME",
        help="a tool that may run; or `run` for all, or `serve` for none even after a fork",
    )
    parser.add_argument(
        "--allow-hosts",
        action="append",
        default=[],
        metavar="HOST",
        help="where a request that writes may go, though it was not recorded",
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail a cell that leaves calls unused"
    )
    _add_run_options(parser)


def replay(wb: Workbench, arguments: Namespace) -> None:
    control = run_control()
    source = _find(wb, control, " ".join(arguments.run))
    budget = arguments.max_cost_usd
    new = wb.replay(
        source,
        fork_at=arguments.fork_at,
        pause=arguments.pause,
        on_miss=arguments.on_miss,
        ignore=arguments.ignore,
        retry_errors=arguments.retry_errors,
        tools=tools_from(arguments.tools),
        allow_hosts=arguments.allow_hosts,
        max_cost_usd=budget,
    )
    opened = control.start(
        lambda: OpenReplay(wb, new, strict=arguments.strict, max_cost_usd=budget)
    )
    parts = counted(len(opened.stepper.steps), "cells" if opened.stepper.by_cell else "steps")
    verb = "Forking" if arguments.fork_at else "Replaying"
    print(f"{verb} {opened.name!r} ({parts}), until `%workbench stop`.")
    _follow(control, opened.run, arguments)


def fork_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("span_id", nargs="?", help="all calls from this span on run live")
    _add_run_options(parser)


def fork(_: Workbench, arguments: Namespace) -> None:
    control = run_control()
    old = control.replay
    budget = old.max_cost_usd if arguments.max_cost_usd is None else arguments.max_cost_usd
    new = old.wb.replay(
        old.source,
        name=f"{old.name} (fork)",
        fork_at=arguments.span_id,
        on_miss=old.plan.on_miss if arguments.span_id else "live",
        ignore=old.plan.ignored.patterns,
        retry_errors=old.plan.retry_errors,
        tools=old.plan.tools.given,
        allow_hosts=old.plan.hosts.given,
        max_cost_usd=budget,
    )
    opened = control.start(lambda: OpenReplay(old.wb, new, strict=False, max_cost_usd=budget))
    opened.stepper.go_on_from(old.stepper)
    which = "from that span on" if arguments.span_id else "that were not recorded"
    print(f"Forking {opened.name!r}: calls {which} run live, until `%workbench stop`.")
    _follow(control, opened.run, arguments)


def step_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("number", type=int, help="of a recorded cell or top-level step, from 1")
    parser.add_argument("--play", action="store_true", help="play it back, without its code")


def step(_: Workbench, arguments: Namespace) -> None:
    stepper = run_control().replay.stepper
    chosen = stepper.choose(arguments.number)
    if arguments.play:
        stepper.play(chosen)


def stop(*_: object) -> None:
    control = run_control()
    if (opened := control.open) is None:
        print("Nothing is being recorded or replayed.")
        return
    failure = control.stop()
    print(f"Stopped {opened.activity} {opened.name!r}.")
    if failure:
        raise failure


def cache(wb: Workbench, arguments: Namespace) -> None:
    recording = recording_of(wb.journal)
    if arguments.state:
        recording.caches = arguments.state == "on"
    if recording.caches:
        wb.instrument()
    saved = wb.run.summary().saved_usd
    told = f" This run has saved ${saved:.4f}." if saved else ""
    print(f"The cache is {'on' if recording.caches else 'off'}.{told}")


def load_arguments(parser: ArgumentParser) -> None:
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("path", nargs="?", help="a .wbrun bundle or a trace file")
    given.add_argument("--base64", metavar="VARIABLE", help="a variable that holds a bundle")
    _add_variable(parser)


def load(wb: Workbench, arguments: Namespace) -> Run | None:
    namespace = run_control().shell.user_ns
    if arguments.base64:
        run = _load_text(wb, namespace.get(arguments.base64), arguments.base64)
    else:
        run = wb.load(arguments.path)
    if not arguments.variable:
        return run
    namespace[arguments.variable] = run
    print(f"Loaded {run.name!r} as `{arguments.variable}`.")
    return None


def _load_text(wb: Workbench, text: object, variable: str) -> Run:
    try:
        data = base64.b64decode(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise WorkbenchError(f"The variable {variable!r} holds no base64 text.") from None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "embedded.wbrun"
        file.write_bytes(data)
        return wb.load(file)


def _find(wb: Workbench, control: RunControl, given: str) -> Run:
    if isinstance(held := control.shell.user_ns.get(given), Run):
        return held
    if given.lower().endswith(".wbrun"):
        return wb.load(given)
    # Each kernel's run is named after the notebook, this one's too, also if it has done nothing.
    for info in wb.journal.runs():
        if info.name == given and any(isinstance(r, SpanStarted) for r in wb.journal.read(info.id)):
            return wb.get_run(info.id)
    return wb.get_run(given)


def _follow(control: RunControl, run: Run, arguments: Namespace) -> None:
    if arguments.variable:
        control.shell.user_ns[arguments.variable] = run
    control.follow_this_cell()


def _add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-cost-usd", type=_dollars, metavar="USD", help="refuse model calls past this cost"
    )
    _add_variable(parser)


def _add_variable(parser: ArgumentParser) -> None:
    parser.add_argument("--as", dest="variable", type=_variable, help="put the new run in it")


def _dollars(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a number of dollars, such as 0.5")
    return amount


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _variable(text: str) -> str:
    if not text.isidentifier() or keyword.iskeyword(text):
        raise ArgumentTypeError(f"{text!r} is not a variable name")
    return text
