"""The runs that meet some conditions, and runs as a DataFrame."""

import json
from collections.abc import Sequence

import pandas as pd

from workbench.analysis.annotation_frames import annotation_columns
from workbench.analysis.filters import Conditions, RunFilter
from workbench.analysis.frames import TIME, typed_frame
from workbench.analysis.index import index_of
from workbench.analysis.tags import Tagging
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo

_COLUMNS = {
    **dict.fromkeys(("run_id", "name", "origin", "status"), "string"),
    "failed": "bool",
    "error": "string",
    "started_at": TIME,
    "duration_ms": "float64",
    **dict.fromkeys(("spans", "errors", "input_tokens", "output_tokens"), "Int64"),
    "cost_usd": "float64",
    "session": "string",
    "user": "string",
    "tags": "object",
    "git_commit": "string",
}
_TAGGINGS = """
    SELECT run_id, session, user, tags FROM runs UNION SELECT run_id, session, user, tags FROM spans
"""


def query_runs(reader: Reader, where: RunFilter) -> list[RunInfo]:
    """Newest first. A run has the session, user and tags of any of its spans too."""
    wanted, index = Conditions("runs()", where, RunFilter.__annotations__), index_of(reader)
    runs = [run for run in reader.runs() if run.started_at in wanted.times]
    if wanted.scores:
        runs = [run for run in runs if wanted.holds_for(_own_annotations(reader, run))]
    if wanted.failed is not None:
        failed = set(index.query(reader, "SELECT run_id FROM runs WHERE failed", runs=runs).rows)
        runs = [run for run in runs if ((run.id,) in failed) == wanted.failed]
    if wanted.has_tagging:
        tagged = {
            run_id
            for run_id, session, user, tags in index.query(reader, _TAGGINGS, runs=runs).rows
            if wanted.fits(Tagging(session, user, json.loads(tags)))
        }
        runs = [run for run in runs if run.id in tagged]
    return runs


def runs_frame(runs: Sequence[tuple[Reader, RunInfo]]) -> pd.DataFrame:
    rows = []
    for reader, run in runs:
        query = "SELECT * FROM runs WHERE run_id = ?"
        columns, (found,) = index_of(reader).query(reader, query, [run.id], runs=[run])
        row = dict(zip(columns, found, strict=True))
        rows.append(row | {"started_at": run.started_at, "tags": json.loads(row["tags"])})
    scores = annotation_columns([_own_annotations(reader, run) for reader, run in runs])
    return typed_frame(rows, _COLUMNS).assign(**scores)


def _own_annotations(reader: Reader, run: RunInfo) -> list[Annotation]:
    return [each for each in AnnotationStore(reader).of(run.id) if each.span is None]
