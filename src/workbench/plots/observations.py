"""What is drawn across runs, from the index: a row for each call, run or score."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from workbench.analysis.index import index_of
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.values.lenient import as_text

CALL_KINDS = {"model": "llm", "tool": "tool", "agent": "agent"}
TAG = "tag:"

_OF_RUNS = "run_id IN (SELECT value FROM json_each(:runs))"
# An imported run is as old as its import, and its spans as old as what they did.
_RUNS = f"""
    SELECT run_id, name, status, failed, duration_ms, session, user, tags, iif(
        spans, (SELECT min(started_at) FROM spans WHERE run_id = runs.run_id), started_at
    ) AS started_at FROM runs WHERE {_OF_RUNS}
"""
_SPANS = f"""
    SELECT run_id, span_id, parent_span_id, name, kind, status, started_at, duration_ms,
        agent_name, model, input_tokens, output_tokens, cost_usd, session, user, tags
    FROM spans WHERE {_OF_RUNS} AND
"""
_USAGE = "(kind = 'llm' OR input_tokens NOT NULL OR cost_usd NOT NULL)"
_SCORES = f"""
    SELECT run_id, span_id, value, label, max(created_at) FROM scores
    WHERE {_OF_RUNS} AND name = :name GROUP BY run_id, span_id
"""

_Row = dict[str, Any]


class Observation(NamedTuple):
    time: str | None
    group: str
    value: float | None
    """None if it is unknown."""
    part: str = ""
    """Of a stacked bar."""
    is_sequel: bool = False
    """It is another part of the one before, and not counted again."""


class Observations:
    def __init__(self, reader: Reader, runs: Sequence[RunInfo], by: str | None) -> None:
        is_tag = isinstance(by, str) and by.startswith(TAG) and by != TAG
        if by not in (None, "name", "session", "user", *CALL_KINDS) and not is_tag:
            raise ValueError(
                'by must be "name", "model", "tool", "agent", "user", "session" or a tag, '
                f'such as "tag:prompt", not {by!r}'
            )
        self._reader, self._chosen, self._by = reader, runs, by
        self._runs = {row["run_id"]: row for row in self._rows(_RUNS)}
        self.unit = "calls" if by in CALL_KINDS else "runs"
        """What has a latency, and can fail."""

    def cost(self) -> Iterator[Observation]:
        for span, group in self._usage():
            yield Observation(span["started_at"], group, span["cost_usd"])

    def tokens(self) -> Iterator[Observation]:
        for span, group in self._usage():
            time = span["started_at"]
            if span["input_tokens"] is not None:
                yield Observation(time, group, span["input_tokens"], "input")
                yield Observation(time, group, span["output_tokens"], "output", is_sequel=True)
            elif span["kind"] == "llm":
                yield Observation(time, group, None, "input")

    def latency(self) -> Iterator[Observation]:
        for row, group in self._ended():
            known = None if row["status"] == "interrupted" else row["duration_ms"]
            yield Observation(row["started_at"], group, known)

    def failures(self) -> Iterator[Observation]:
        for row, group in self._ended():
            failed = row.get("failed") or row["status"] in ("error", "interrupted")
            yield Observation(row["started_at"], group, float(failed))

    def scores(self, name: str) -> Iterator[Observation]:
        """The newest on each run and span. A label counts one, as a part of that name."""
        scores = self._rows(_SCORES, name=name)
        on_spans = "span_id IN (SELECT span_id FROM scores WHERE name = :name)"
        spans = {_key(row): row for row in self._rows(_SPANS + on_spans, name=name)}
        called: dict[str, set[str]] = defaultdict(set)
        for call, group in self._ended() if self._by in CALL_KINDS else ():
            called[call["run_id"]].add(group)
        for score in scores:
            row = spans.get(_key(score)) or self._runs[score["run_id"]]
            if self._by in CALL_KINDS and row.get("kind") != CALL_KINDS[self._by]:
                group = " + ".join(sorted(called[score["run_id"]])) or f"(no {self._by})"
            else:
                group = self._group(row)
            value = 1 if score["label"] else score["value"]
            yield Observation(row["started_at"], group, value, score["label"] or "")

    def score_names(self) -> list[str]:
        query = f"SELECT DISTINCT name FROM scores WHERE {_OF_RUNS} ORDER BY 1"
        return [row["name"] for row in self._rows(query)]

    def nothing(self, reason: str) -> str:
        """Why a figure is empty."""
        return reason if self._runs else "No run matches."

    def nothing_ended(self) -> str:
        calls = f"No {self._by} call of these runs has ended."
        return self.nothing(calls if self._by in CALL_KINDS else "None of these runs has ended.")

    def _usage(self) -> Iterator[tuple[_Row, str]]:
        """The spans that add to a total, or would if it were known how much."""
        is_nested = self._by in ("tool", "agent")
        spans = {_key(row): row for row in self._rows(_SPANS + ("1" if is_nested else _USAGE))}
        parents = set(map(_parent, spans.values()))
        for key, span in spans.items():
            is_unmetered = span["kind"] == "llm" and span["status"] == "ok" and key not in parents
            if span["input_tokens"] is not None or span["cost_usd"] is not None or is_unmetered:
                yield span, self._around(span, spans) if is_nested else self._group(span)

    def _around(self, span: _Row | None, spans: dict[tuple[str, str], _Row]) -> str:
        seen = set()
        while span and span["kind"] != self._by and _key(span) not in seen:
            seen.add(_key(span))
            span = spans.get(_parent(span))
        is_found = span and span["kind"] == self._by
        return self._group(span) if span and is_found else f"(outside any {self._by})"

    def _ended(self) -> Iterator[tuple[_Row, str]]:
        rows: Iterable[_Row] = self._runs.values()
        if self._by in CALL_KINDS:
            # A step that names a model is a call of it.
            calls = "(kind = :kind OR :kind = 'llm' AND kind = 'step' AND model NOT NULL)"
            rows = self._rows(_SPANS + calls, kind=CALL_KINDS[self._by])
            # One call that two libraries traced counts once.
            outer = {(_parent(row), self._by == "model" or self._group(row)) for row in rows}
            rows = [
                r for r in rows if (_key(r), self._by == "model" or self._group(r)) not in outer
            ]
        return ((row, self._group(row)) for row in rows if row["status"] != "running")

    def _group(self, row: _Row) -> str:
        match self._by:
            case None:
                return ""
            case "name":
                found = self._runs[row["run_id"]]["name"]
            case "tool":
                found = row["name"].removeprefix("execute_tool ")
            case "agent":
                found = row["agent_name"] or row["name"]
            case "model" | "session" | "user":
                found = row[self._by]
            case tag:
                found = _tag(row["tags"], tag.removeprefix(TAG))
        return found or f"(no {self._by.removeprefix(TAG)})"

    def _rows(self, query: str, **parameters: str) -> list[_Row]:
        parameters["runs"] = json.dumps([run.id for run in self._chosen])
        index = index_of(self._reader)
        columns, rows = index.query(self._reader, query, parameters, runs=self._chosen)
        return [dict(zip(columns, row, strict=True)) for row in rows]


def _key(row: _Row) -> tuple[str, str]:
    return row["run_id"], row["span_id"]


def _parent(row: _Row) -> tuple[str, str]:
    return row["run_id"], row["parent_span_id"]


def _tag(tags: str, name: str) -> str:
    return as_text(json.loads(tags).get(name))
