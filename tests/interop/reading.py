"""Importing a test's own document, and looking at what came of it."""

import json

from workbench.analysis.state import RunState
from workbench.analysis.summary import summarize
from workbench.interop.load import load
from workbench.journal.journal import Journal

COUNTS = ("spans", "traces", "roots", "errors", "input_tokens", "output_tokens")


def import_content(folder, content, journal=None):
    """Bytes, text, or a value to write as JSON. Gives the journal and the run's id."""
    journal = journal or Journal()
    content = json.dumps(content) if isinstance(content, dict | list) else content
    path = folder / "trace.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return journal, load(journal, path)


def spans_of(run):
    return list(RunState.read(*run).spans)


def records_of(run):
    journal, run_id = run
    return list(journal.read(run_id, after=0))


def counts_of(run):
    summary = summarize(*run)
    return tuple(getattr(summary, count) for count in COUNTS)


def as_lines(documents):
    return "\n".join(map(json.dumps, documents))


def told(message):
    """A message as `role: what its parts hold`."""
    fields = ("text", "result", "media_type", "name")
    parts = (next(filter(None, (getattr(p, f, None) for f in fields)), "") for p in message.parts)
    return f"{message.role}: {' | '.join(map(str, parts))}"


def asked(run, span):
    return list(map(told, span.exchange(run[0].resolve).input_messages))


def answered(run, span):
    return list(map(told, span.exchange(run[0].resolve).output_messages))


def calls_of(run, kind="llm"):
    return [span for span in spans_of(run) if span.kind == kind]


def outline(run):
    """Each span's name, indented, with its status unless that is ok."""

    def lines(span, depth):
        status = span.status(live=False)
        yield " " * depth + span.name + ("" if status == "ok" else f" ({status})")
        for child in span.children:
            yield from lines(child, depth + 1)

    return [line for span in spans_of(run) if span.parent is None for line in lines(span, 0)]


def import_value(value):
    journal = Journal()
    return journal, load(journal, value)
