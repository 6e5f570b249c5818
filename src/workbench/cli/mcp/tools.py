"""The tools. A class's fields are the arguments, and its docstring is what an assistant reads."""

import time
from collections.abc import Generator, Iterator
from itertools import dropwhile, islice
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.json import encode

from workbench.analysis.index import QueryLimits, table_columns
from workbench.cli.mcp.paging import MOST_BYTES, USUAL_BYTES, OutOfTimeError, page_of
from workbench.cli.mcp.redacted_store import RedactedStore
from workbench.cli.mcp.search import matches_in, may_hold
from workbench.cli.output import local_time, money
from workbench.cli.text.diff import baseline_of, diff_lines
from workbench.cli.text.findings import findings_lines
from workbench.cli.text.open_run import TIME
from workbench.cli.text.plain import INDENT, WHOLE, Cuts, joined, label, printable
from workbench.cli.text.span import span_lines, span_list
from workbench.cli.text.transcript import transcript_lines
from workbench.db.errors import StoreError
from workbench.errors import WorkbenchError
from workbench.journal.stores.base import RunInfo
from workbench.widgets.wording import counted, duration, size

SQL_SECONDS, SQL_ROWS = 5, 1_000
SCAN_SECONDS = 20
"""Of a call that goes through many runs. Clients give up after about a minute."""

_CUTS = Cuts(500, "use whole=true")
_MATCHES_PER_RUN = 3

Lines = Generator[str, None, None]
RunName = Annotated[
    str | None,
    Meta(description="A run's id, the start of it, or a name. By default the newest run."),
]
Whole = Annotated[bool, Meta(description="Cut no long text or list. The reply is still paged.")]
Before = Annotated[str | None, Meta(description="Only runs older than the one with this id.")]


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    cursor: Annotated[int, Meta(ge=0, le=2**31, description="From the last line of a page.")] = 0
    max_bytes: Annotated[
        int, Meta(ge=USUAL_BYTES, le=MOST_BYTES, description="The size of a page.")
    ] = USUAL_BYTES

    def reply(self, store: RedactedStore) -> str:
        lines = self.lines(store)
        try:
            return page_of(map(printable, lines), self.cursor, self.max_bytes)
        finally:
            lines.close()  # It may hold a lock.

    def lines(self, store: RedactedStore) -> Lines:
        raise NotImplementedError


class ListRuns(Tool, kw_only=True):
    """List the recorded runs of the user's AI agents, newest first, each with its id, outcome,
    cost and error. To learn why one failed, give its id to get_findings. For other filters, such
    as by time, tag, user or score, use query_sql."""

    failed: Annotated[bool | None, Meta(description="Only runs that failed, or did not.")] = None
    name: Annotated[str, Meta(description="Only runs with this text in their name.")] = ""
    before: Before = None

    def lines(self, store: RedactedStore) -> Lines:
        count = 0
        for run in _runs_before(store, self.before):
            if self.name.casefold() in store.redactor.text(run.name).casefold():
                for line in self._run_lines(store, run):
                    count += 1
                    yield line
        if not count:
            yield "No run matches." if store.unredacted().runs() else "There are no runs yet."

    def _run_lines(self, store: RedactedStore, run: RunInfo) -> Iterator[str]:
        try:
            row = store.row_of(run)
        except StoreError as error:
            yield _unreadable(store, run, error)
            return
        failed = bool(row and row["failed"] and row["status"] != "running")
        if row and self.failed in (None, failed):
            yield joined(
                _run_label(store, run),
                "failed" if failed else row["status"],
                counted(row["spans"], "spans"),
                counted(row["errors"], "errors") if row["errors"] else None,
                duration(row["duration_ms"], at_least=run.status == "interrupted")
                if row["spans"]
                else None,
                money(row["cost_usd"], row["unpriced_calls"]),
                label(row["error"]) if failed else None,
            )


class GetFindings(Tool, kw_only=True):
    """Why did this run fail, or go wrong? Start here. Gives how the run ended, the span where its
    failure began with the error, traceback and input, the errors it recovered from, repeated
    calls, growing prompts, spoiled caches, the slowest step, its last message and its scores.
    Then get_transcript with from_turn shows what led there, and get_span all of a span."""

    run: RunName = None
    whole: Whole = False

    def lines(self, store: RedactedStore) -> Lines:
        with store.run(store.find(self.run)) as run:
            yield from findings_lines(run, _cuts(self.whole))


class GetTranscript(Tool, kw_only=True):
    """Read what the agent saw and said: prompts, reasoning, answers, and tool calls with their
    results, each message once. A turn is one model call. from_turn=-3 gives the last three turns.
    Images and audio are named, not sent."""

    run: RunName = None
    from_turn: Annotated[int, Meta(description="From 1. Below 0, counted from the end.")] = 1
    to_turn: Annotated[int, Meta(description="The last turn to give, counted likewise.")] = -1
    whole: Whole = False

    def lines(self, store: RedactedStore) -> Lines:
        with store.run(store.find(self.run)) as run:
            count = len(run.transcript.turns)
            first, last = (n + count + 1 if n < 0 else n for n in (self.from_turn, self.to_turn))
            if count and max(first, 1) > min(last, count):
                raise WorkbenchError(f"No turn is in that range. The run has turns 1 to {count}.")
            yield from transcript_lines(run, _cuts(self.whole), range(first, last + 1))


class GetSpan(Tool, kw_only=True):
    """Read one step of a run, such as a model call or a tool call: its error and traceback, input,
    output, settings, events and children. With whole=true, a model call's entire prompt. Without
    a span, it lists the run's outermost spans."""

    run: RunName = None
    span: Annotated[
        str | None,
        Meta(description="Its id, or a name: the last span of that name to fail, else the last."),
    ] = None
    whole: Whole = False

    def lines(self, store: RedactedStore) -> Lines:
        with store.run(store.find(self.run)) as run:
            if self.span:
                yield from span_lines(run, run.span(self.span), _cuts(self.whole))
            else:
                yield run.title()
                yield from span_list("Outermost spans", run, list(run.state.spans.roots.values()))


class SearchRuns(Tool, kw_only=True):
    """Find a phrase in messages, tool arguments and results, errors, attributes and notes. Gives
    the run, turn and span of each match, with the words around it. Newest run first."""

    text: Annotated[
        str, Meta(min_length=1, max_length=1_000, description="Literal, in any letter case.")
    ]
    run: Annotated[str | None, Meta(description="A run's id or name. By default all runs.")] = None
    before: Before = None

    def lines(self, store: RedactedStore) -> Lines:
        count = 0
        for info in [store.find(self.run)] if self.run else _runs_before(store, self.before):
            try:
                if self.run or may_hold(store.unredacted(), info.id, self.text):
                    for line in self._run_lines(store, info):
                        count += 1
                        yield line
            except StoreError as error:
                yield _unreadable(store, info, error)
        if not count:
            yield "No match."

    def _run_lines(self, store: RedactedStore, info: RunInfo) -> list[str]:
        with store.run(info) as run:
            found = list(
                islice(matches_in(run, self.text), None if self.run else _MATCHES_PER_RUN + 1)
            )
        if not self.run and len(found) > _MATCHES_PER_RUN:
            found[-1] = f"[… more left out: use run={info.id}]"
        return [_run_label(store, info), *(INDENT + each for each in found)] if found else []


class DiffRuns(Tool, kw_only=True):
    """What changed between two runs, such as one that worked and one that failed? Aligns their
    steps, and gives the first divergence with the lines of its input and output that differ."""

    run: RunName = None
    baseline: Annotated[
        str | None,
        Meta(description="By default the run that it replays, else the one of its name before it."),
    ] = None
    whole: Whole = False

    def lines(self, store: RedactedStore) -> Lines:
        b = store.find(self.run)
        a = store.find(self.baseline) if self.baseline else baseline_of(store.unredacted(), b)
        with store.comparison(a, b) as diff:
            yield from diff_lines(diff, _cuts(self.whole))


class QuerySql(Tool, kw_only=True):
    __doc__ = f"""Count, group and filter across all runs with one SELECT in SQLite's dialect, of
    at most {SQL_SECONDS} seconds and {SQL_ROWS:,} rows. The tables are
    {"; ".join(f"{name}({', '.join(columns)})" for name, columns in table_columns().items())}.
    A span's kind is agent, llm, tool, retriever or step, and its status ok, error, running or
    interrupted. Times are UTC text, tags is JSON, and NULL is unknown. Messages are in no table:
    use search_runs."""

    query: Annotated[str, Meta(max_length=20_000)]
    whole: Whole = False

    def lines(self, store: RedactedStore) -> Lines:
        columns, rows = store.query(self.query, QueryLimits(SQL_SECONDS, SQL_ROWS + 1))
        cuts, shown = _cuts(self.whole), rows[:SQL_ROWS]
        more = ", and more that were left out: use LIMIT and OFFSET" * (len(rows) > SQL_ROWS)
        yield f"{counted(len(shown), 'rows')}{more}."
        for row in (columns, *shown):
            yield encode([_cell(each, cuts) for each in row]).decode()


TOOLS: dict[str, type[Tool]] = {
    "list_runs": ListRuns,
    "get_findings": GetFindings,
    "get_transcript": GetTranscript,
    "get_span": GetSpan,
    "search_runs": SearchRuns,
    "diff_runs": DiffRuns,
    "query_sql": QuerySql,
}


def _cuts(whole: bool) -> Cuts:
    return WHOLE if whole else _CUTS


def _cell(value: object, cuts: Cuts) -> object:
    if isinstance(value, bytes):
        return f"[binary, {size(len(value))}]"
    return cuts.text(value) if isinstance(value, str) else value


def _run_label(store: RedactedStore, run: RunInfo) -> str:
    name = label(store.redactor.text(run.name))
    return joined(f"Run {name} ({run.id})", local_time(run.started_at / 1e6, TIME))


def _unreadable(store: RedactedStore, run: RunInfo, error: StoreError) -> str:
    cause = label(store.redactor.text(str(error)), 300)
    return joined(_run_label(store, run), f"can't be read: {cause}")


def _runs_before(store: RedactedStore, before: str | None) -> Iterator[RunInfo]:
    """Newest first, until the time is up."""
    runs, deadline = store.unredacted().runs(), time.monotonic() + SCAN_SECONDS
    if before:
        last = store.find(before)
        runs = list(dropwhile(lambda run: run.id != last.id, runs))[1:]
    for run in runs:
        yield run
        if time.monotonic() >= deadline and run is not runs[-1]:
            raise OutOfTimeError(
                f"Time is up. For older runs, repeat this with before={run.id} and no cursor."
            )
