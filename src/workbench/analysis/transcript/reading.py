"""The transcript of a stored run, or of a session."""

from workbench.analysis.bulk import collector_paused
from workbench.analysis.index import index_of
from workbench.analysis.state import RunState
from workbench.analysis.tags import taggings_of
from workbench.analysis.transcript.fold import Transcript
from workbench.journal.reader import Reader

_SESSION = """
    SELECT session FROM spans WHERE run_id = ? AND kind = 'llm' AND session NOT NULL
    ORDER BY started_at DESC LIMIT 1
"""
_RUNS = """
    SELECT run_id FROM runs WHERE run_id IN (SELECT run_id FROM spans WHERE session = ?)
    ORDER BY started_at
"""


def read_transcript(reader: Reader, run_id: str) -> Transcript:
    return _read(reader, [run_id], None)


def read_session(reader: Reader, run_id: str) -> Transcript:
    """That of the run's last model call. Other replays are left out: they say the same again."""
    index = index_of(reader)
    if not (found := index.query(reader, _SESSION, [run_id]).rows):
        return read_transcript(reader, run_id)
    runs = (run for (run,) in index.query(reader, _RUNS, found[0]).rows)
    return _read(
        reader, [run for run in runs if run == run_id or not reader.origin_of(run)], *found[0]
    )


@collector_paused()
def _read(reader: Reader, run_ids: list[str], session: str | None) -> Transcript:
    transcript = Transcript(reader)
    for run_id in run_ids:
        (state := RunState(keeps_events=False)).catch_up(reader, run_id)
        spans = list(state.spans)
        if session is not None:
            taggings = taggings_of(state, spans, reader.resolve)
            spans = [span for span in spans if taggings[span].session == session]
        transcript.update(run_id, spans)
    return transcript
