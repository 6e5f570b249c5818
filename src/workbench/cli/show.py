"""`workbench show`."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.live import Live

from workbench.cli.console import out
from workbench.cli.output import print_json, with_progress
from workbench.cli.run_report import RunReport
from workbench.cli.store_option import StoreOption, existing_store
from workbench.db.errors import RunNotFoundError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo

_RECORDS_PER_STEP = 5_000
_POLL_SECONDS = 0.2


def show(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="[RUN]",
            help="A run's name, its id or the start of its id. By default the newest run.",
            show_default=False,
        ),
    ] = None,
    transcript: Annotated[
        bool, typer.Option("--transcript", help="Print the conversation, each message once.")
    ] = False,
    span: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Print all of one span, by its id, its start or a name."),
    ] = None,
    findings: Annotated[
        bool, typer.Option("--findings", help="Print why it failed, and what else deserves a look.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Stay live until the run ends.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; with --follow, one object a line.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Show a run's spans as a tree, or its transcript, its findings or one span."""
    if transcript + findings + follow + (span is not None) > 1:
        raise typer.BadParameter("Give only one of --transcript, --span, --findings and --follow.")
    with existing_store(store) as opened:
        reader = Reader(opened)
        report = RunReport(reader, _newest(reader) if run is None else reader.find(run))
        for until in with_progress(range(0, report.info.last_seq, _RECORDS_PER_STEP), "Reading"):
            report.read(until)
        report.read()
        if transcript or findings or span is not None:
            from workbench.cli.run_contents import RunContents

            contents = RunContents(reader, report, as_json=as_json)
            if span is not None:
                contents.print_span(span)
            elif transcript:
                contents.print_transcript()
            else:
                contents.print_findings()
        elif follow and as_json:
            _follow_as_json(report)
        elif as_json:
            print_json(report.tree_json())
        elif follow and not out.is_interactive:
            _follow_as_log(report)
        else:
            if follow and report.live:
                _follow_on_screen(report)
            report.print_tree()


def _newest(reader: Reader) -> RunInfo:
    if runs := reader.runs():
        return runs[0]
    raise RunNotFoundError("There are no runs yet.")


def _updates(report: RunReport) -> Iterator[int]:
    """Until the run ends, yields the last record that the caller has already seen."""
    seen = -1
    while True:
        began = time.monotonic()
        yield seen
        if not report.live:
            return
        # Drawing a huge tree must not take a core from the agent that it shows.
        time.sleep(min(max(_POLL_SECONDS, 3 * (time.monotonic() - began)), 3))
        seen = report.state.seq
        report.read()


def _follow_on_screen(report: RunReport) -> None:
    with Live(console=out, auto_refresh=False, transient=True) as screen:
        for _ in _updates(report):
            screen.update(report.screenful(), refresh=True)


def _follow_as_log(report: RunReport) -> None:
    out.print(report.title())
    for seen in _updates(report):
        for span, ended in report.steps_since(seen):
            print(report.step_line(span, ended=ended), flush=True)
    out.print(f"Run {report.info.status}:", report.totals())


def _follow_as_json(report: RunReport) -> None:
    for seen in _updates(report):
        for span, ended in report.steps_since(seen):
            print_json(report.step_json(span, ended=ended), indent=None)
    print_json({"event": "run.end", **report.run_json()}, indent=None)
