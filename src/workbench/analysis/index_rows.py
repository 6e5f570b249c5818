"""A run as rows of the tables in `index.sql`."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.cost import Pricing
from workbench.analysis.span import SpanState, total_costs
from workbench.analysis.state import RunState
from workbench.analysis.summary import summary_of
from workbench.analysis.tags import Tagging, taggings_of
from workbench.journal.annotations import Annotation
from workbench.journal.records import COMMIT_ATTRIBUTE
from workbench.journal.stores.base import RunInfo
from workbench.values.lenient import first_text
from workbench.values.redaction import Redactor
from workbench.values.times import from_ns

Row = tuple[Any, ...]

# A user's pattern for, say, digits must not break ids, times or the words of the format.
_STRUCTURAL = ("_id", "_at", "kind", "status", "source")
_LONGEST_REDACTED_CELL = 100_000


def run_row(run: RunInfo, state: RunState, resolve: Resolve) -> Row:
    summary, failure = summary_of(state, live=run.status == "running"), state.failure
    tagging = Tagging().within(state.attributes, resolve)
    # An imported run has these only on its spans.
    for root in list(state.spans.roots.values())[:1]:
        first = tagging.within(root.attributes, resolve)
        tagging = Tagging(
            tagging.session or first.session, tagging.user or first.user, tagging.tags or first.tags
        )
    return (
        *(run.id, run.name, run.origin, run.status, failure is not None, failure and failure.text),
        *(sql_time(run.started_at), summary.duration_ms, summary.spans, summary.errors),
        *(summary.input_tokens, summary.output_tokens, summary.cost_usd, *_cells(tagging)),
        first_text(state.attributes, COMMIT_ATTRIBUTE),
    )


def span_rows(
    run: RunInfo, state: RunState, spans: list[SpanState], resolve: Resolve
) -> Iterator[Row]:
    live, pricing, taggings = run.status == "running", Pricing(), taggings_of(state, spans, resolve)
    now, totals = state.now(live=live), total_costs(spans, pricing)
    for span in spans:
        facts, usage, cost = span.facts, span.counted_usage, span.cost_usd(pricing)
        yield (
            *(run.id, span.trace, span.id, span.parent_id, span.name, span.kind),
            *(span.status(live=live), span.error and span.error.text),
            None if facts.is_undated else sql_time(span.started_at),
            *(span.duration_ms(now), span.agent or None, facts.model, facts.provider),
            *((usage.input_tokens, usage.output_tokens) if usage else (None, None)),
            *(cost, totals.get(span, cost), *_cells(taggings[span])),
        )


def score_rows(run: RunInfo, annotations: Iterable[Annotation]) -> Iterator[Row]:
    for each in annotations:
        if each.name:
            value = (None, each.value) if isinstance(each.value, str) else (each.value, None)
            rest = each.text or None, each.source, sql_time(each.time)
            yield (run.id, each.span, each.name, *value, *rest)


def redacted_rows(rows: Iterable[Row], columns: list[str], redactor: Redactor) -> Iterator[Row]:
    """Long texts are then cut, since a query with limits could not read them."""

    @lru_cache(1024)
    def redacted(column: str, text: str) -> str:
        if column == "tags":
            return msgspec.json.encode(redactor.value(msgspec.json.decode(text))).decode()
        return (
            text if column.endswith(_STRUCTURAL) else redactor.text(text)[:_LONGEST_REDACTED_CELL]
        )

    for row in rows:
        cells = zip(columns, row, strict=True)
        yield tuple(redacted(name, cell) if isinstance(cell, str) else cell for name, cell in cells)


def _cells(tagging: Tagging) -> Row:
    return tagging.session, tagging.user, msgspec.json.encode(tagging.tags).decode()


def sql_time(nanoseconds: int) -> str:
    """As SQLite's date functions take it."""
    return from_ns(nanoseconds).isoformat(" ", "microseconds").removesuffix("+00:00")
