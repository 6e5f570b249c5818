"""The real command, and stores for it to work on."""

import json
import subprocess
import sys
import time
from contextlib import closing

from workbench.journal.batch import Batch, RunHeader, encode_records
from workbench.journal.records import SpanEnded, SpanStarted
from workbench.journal.stores.open import open_store
from workbench.values.redaction import DEFAULT_REDACTOR

COMMAND = [sys.executable, "-m", "workbench"]
CALL = {
    "gen_ai.request.model": "gpt-4o-mini",
    "gen_ai.usage.input_tokens": 1200,
    "gen_ai.usage.output_tokens": 80,
}
HOSTILE = "[red]x[/red] :smile: \x1b]0;title\x07\x1b[2J\x9b1m\x7f\u202e\r\nend"

WAITING_AGENT = """
    import pathlib, sys, time
    from workbench import Workbench
    wb = Workbench(store=sys.argv[1])
    with wb.record("live"), wb.span("waiting"):
        wb.flush()
        print("ready")
        while not pathlib.Path(sys.argv[1], "go").exists():
            time.sleep(0.02)
        with wb.span("later"):
            pass
"""


def workbench(store, *arguments):
    command = [*COMMAND, *arguments, "--store", str(store)]
    return subprocess.run(command, capture_output=True, text=True, timeout=150)


def printed(store, *arguments):
    done = workbench(store, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_json(store, *arguments):
    return json.loads(printed(store, *arguments, "--json"))


def span(number, name, *, parent=None, error=None, **start):
    span_id, parent_id = f"{number:016x}", parent and f"{parent:016x}"
    return [
        SpanStarted("a" * 32, name, parent_id, span=span_id, time=10**18 + number, **start),
        SpanEnded("error" if error else "ok", error, span=span_id, time=10**18 + 2 * 10**9),
    ]


def add_run(folder, name, records=(), *, days_ago=0, blobs=None, run_id=None, data=None, at=None):
    """Store a finished run, whose id is its name unless given."""
    at, blobs = at or time.time_ns() - days_ago * 86_400 * 10**9, dict(blobs or {})
    records = list(records) or span(1, "step")
    data = data or encode_records(records, 1, DEFAULT_REDACTOR, blobs)
    header = RunHeader(run_id or name, name, "agent.py", at)
    with closing(open_store(folder)) as store:
        store.append([Batch(header, 1, len(records), at, data, blobs, finishes=True)])
