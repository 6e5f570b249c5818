"""An agent that uses every part of a store, and the test that nothing of it was lost."""

from pathlib import Path

from workbench import MemoryEntry, Workbench
from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.store_check import check_store
from workbench.util.awaiting import run_sync

HISTORY = "artifacts/.artifact-history/history.db"
SHARED_ARTIFACT = "notes/shared.txt"


def text(name, n):
    """Every third is large enough to be stored apart."""
    return f"{name} {n} " * (6000 if n % 3 == 2 else 1)


class Agent:
    """`acknowledge` gets `(what, name, n)` for each call that has returned."""

    def __init__(self, wb, name, acknowledge):
        self.wb, self.name, self.acknowledge = wb, name, acknowledge
        self.refusals = []

    def think(self, n):
        """Only observed, so no fault may change its result."""
        with self.wb.span(self.name, attributes={"n": n, "text": text(self.name, n)}):
            self.wb.emit(self.name, n=n)
            return self.wb.trace(self.wb.effect("square")(lambda n: n * n))(n)

    def step(self, n):
        assert self.think(n) == n * n
        self.keep(n)
        self.attempt("flush", n, self.wb.flush)

    def keep(self, n):
        wb, content = self.wb, text(self.name, n)
        entry = MemoryEntry(id=f"{self.name}-{n}", content=content)
        self.attempt("memory", n, lambda: run_sync(wb.memory.store(entry)))
        self.write(n)

    def write(self, n):
        wb, content = self.wb, text(self.name, n)
        self.attempt("artifact", n, lambda: wb.workspace.write(SHARED_ARTIFACT, content))
        self.attempt("score", n, lambda: wb.run.score(f"{self.name}-{n}", n))

    def attempt(self, what, n, action):
        try:
            action()
        except WorkbenchError as error:
            self.refusals.append((what, str(error)))
        else:
            self.acknowledge((what, self.name, n))


def contents(folder):
    """Less SQLite's `-shm` files, which hold no data and which every reader writes to."""
    paths = (path for path in Path(folder).rglob("*") if not path.name.endswith("-shm"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def problems(folder):
    return [problem for part in check_store(str(folder)).values() for problem in part.problems]


def assert_nothing_lost(folder, acknowledged):
    """The store is sound as the fault left it, and again after its next use."""
    assert problems(folder) == []
    with Workbench(store=folder) as wb:
        found = _found(wb)
        versions = [version.content for version in wb.workspace.version_history(SHARED_ARTIFACT)]
        assert len(set(versions)) == len(versions)
        file = Path(folder, "artifacts", SHARED_ARTIFACT)
        assert versions[-1:] == ([file.read_text()] if file.exists() else [])
        for what, name, n in acknowledged:
            if what == "flush":
                for kind in ("event", "span"):
                    assert found[kind, name][: n + 1] == list(range(n + 1)), (kind, name, n)
            elif what == "memory":
                assert run_sync(wb.memory.get(f"{name}-{n}")).content == text(name, n)
            elif what == "artifact":
                assert text(name, n) in versions, (what, name, n)
            else:
                assert found["score", f"{name}-{n}"] == [n]
    assert problems(folder) == []


def _found(wb):
    found = {}
    for run in wb.runs():
        assert run.status != "running"
        started = {}
        for record in wb.journal.read(run.id):
            match type(record).__name__:
                case "EventEmitted" if "n" in record.data:
                    found.setdefault(("event", record.event_type), []).append(record.data["n"])
                case "SpanStarted" if "n" in record.attributes:
                    started[record.span] = record
                case "SpanEnded" if start := started.get(record.span):
                    n = start.attributes["n"]
                    assert wb.journal.resolve(start.attributes["text"]) == text(start.name, n)
                    found.setdefault(("span", start.name), []).append(n)
        for score in AnnotationStore(wb.journal).of(run.id):
            found.setdefault(("score", score.name), []).append(score.value)
    return found
