"""Runs as text and HTML that need no kernel. This imports no widget library."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.views.outline import checked_view, read_outline
from workbench.views.run_list import ListedRun, RunLister, listed
from workbench.views.run_totals import totals_of
from workbench.widgets import html_form, text_form, wording

_RUNS = 100


@dataclass(frozen=True, repr=False)
class Frozen:
    """A cockpit as it was at one moment. A notebook keeps it with no kernel, trusted or not."""

    html: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def run_text(reader: Reader, run_id: str, view: str | None = None) -> str:
    chosen = checked_view(view)
    return text_form.as_text(read_outline(reader, run_id, text_form.ROWS, chosen), chosen)


def run_html(reader: Reader, run_id: str, view: str | None = None) -> str:
    chosen = checked_view(view)
    return html_form.as_html(read_outline(reader, run_id, html_form.ROWS, chosen), chosen)


def runs_html(reader: Reader, infos: Sequence[RunInfo]) -> str:
    """A table of runs. The store keeps a finished run's totals, so each is read only once."""
    rows = [_run_cells(run) for run in _listed(reader, infos[:_RUNS])]
    headings = ["Run", "Status", "Started", "Duration", "Spans", "Errors", "Tokens", "Cost", "Id"]
    notes = [
        reader.problem and f"Warning: {reader.problem}",
        not infos and "No runs yet.",
        len(infos) > _RUNS and f"… and {len(infos) - _RUNS:,} more, not shown",
    ]
    listing = html_form.table(headings, rows) if rows else ""
    closing = [html_form.paragraph(html_form.text(note, 500)) for note in notes if note]
    return html_form.box(listing + "".join(closing))


def _listed(reader: Reader, infos: Sequence[RunInfo]) -> Iterator[ListedRun]:
    lister = RunLister(reader.store)
    stored = {info.id: (info.status, info.last_seq) for info in lister.runs()}
    settled = [info for info in infos if stored.get(info.id) == (info.status, info.last_seq)]
    rows = {row.id: row for row in lister.rows(settled)}
    for info in infos:
        if info.id in rows:
            yield rows[info.id]
        else:  # Some of it has not reached the store yet.
            state = RunState.read(reader, info.id)
            yield listed(info, totals_of(reader, state, live=info.status == "running"))


def _run_cells(run: ListedRun) -> Sequence[str]:
    return (
        html_form.text(run.name),
        html_form.text(run.problem) if run.problem else html_form.status(run.outcome),
        f"{datetime.fromtimestamp(run.started_at / 1e3).astimezone():%Y-%m-%d %H:%M:%S}",
        ""
        if run.duration_ms is None
        else wording.duration(run.duration_ms, at_least=run.duration_is_minimum),
        "" if run.spans is None else f"{run.spans:,}",
        f"{run.errors:,}" if run.errors else "",
        wording.tokens(run.input_tokens, run.output_tokens),
        html_form.cost(run.cost_usd, run.unpriced_calls),
        f"<code>{html_form.text(run.id)}</code>",
    )
