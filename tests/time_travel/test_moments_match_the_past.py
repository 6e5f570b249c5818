"""For random programs, `run.at(n)` is what the program saw after record n."""

import asyncio
import tempfile
from contextlib import suppress
from contextvars import Context
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from workbench import LocalMemoryStore, MemoryConfig, MemoryEntry, PerKindConfig, Workbench

ids = st.sampled_from("abcd")
names = st.sampled_from(["a.txt", "b.md", "deep/c.csv"])
words = st.sampled_from(["red fox", "red hen", "blue 北京", "", "long "]).map(
    lambda text: text * 8000 if text == "long " else text
)
changes = st.one_of(
    st.tuples(st.just("store"), ids, words),
    st.tuples(st.just("write"), names, words),
)
actions = st.one_of(
    changes,
    changes,
    st.tuples(st.just("emit"), words),
    st.tuples(st.just("recall"), st.sampled_from(["red", "北京", ""])),
    st.tuples(st.sampled_from(["forget", "decay"]), ids),
    st.tuples(st.sampled_from(["revert", "delete"]), names),
)
steps = st.recursive(
    actions,
    lambda inner: st.tuples(st.just("span"), st.lists(inner, max_size=4), st.booleans()),
    max_leaves=6,
)
EVERY_ACTION = [
    ("span", [("recall", "red"), ("span", [("decay", "a"), ("emit", "x")], True)], False),
    *[("decay", "a"), ("store", "b", "red hen"), ("store", "b", "new"), ("forget", "b")],
    *[("write", "a.txt", "two"), ("revert", "a.txt"), ("delete", "a.txt"), ("write", "a.txt", "")],
]


class Program:
    def __init__(self, wb):
        self.wb = wb
        self.run = None
        self.spans = {}
        self.events = []
        self.seen = {}

    async def look(self):
        if self.run is None:
            return
        entries, workspace = await self.wb.memory.list_recent(limit=500), self.wb.workspace
        # From outside the run, which would record these reads as its own.
        artifacts = [(name, Context().run(workspace.read, name)) for name in workspace.list()]
        self.seen[self.run.last_seq] = {
            "spans": [(span_id, *facts) for span_id, facts in self.spans.items()],
            "events": self.events.copy(),
            "memories": {entry.id: entry.model_dump() for entry in entries},
            "artifacts": artifacts,
        }

    async def play(self, program, parent=""):
        memory, workspace = self.wb.memory, self.wb.workspace
        for step in program:
            match step:
                case "span", body, fails:
                    await self.span(body, fails, parent)
                case "emit", text:
                    self.wb.emit("said", text=text)
                    self.events.append((parent, {"text": text}))
                case "store", entry_id, text:
                    await memory.store(MemoryEntry(id=entry_id, content=text, metadata={"n": [1]}))
                case "recall", query:
                    await memory.recall(query, k=2)
                case "forget", entry_id:
                    await memory.forget(entry_id)
                case "decay", entry_id:
                    await memory.update_reliability(entry_id, success=False)
                case "write", name, text:
                    workspace.write(name, text)
                case "revert", name if workspace.get(name):
                    workspace.revert_to_version(name, 1)
                case "delete", name:
                    workspace.delete(name)
            await self.look()

    async def span(self, body, fails, parent):
        with suppress(ZeroDivisionError), self.wb.span("step") as span:
            self.spans[span.span_id] = (parent, "running")
            await self.look()
            await self.play(body, span.span_id)
            self.spans[span.span_id] = (parent, "error" if fails else "ok")
            if fails:
                raise ZeroDivisionError


def state_at(run, seq):
    moment = run.at(seq)
    spans, events = moment.spans(), moment.events()
    parents = spans.parent_span_id.fillna("")
    return {
        "spans": list(zip(spans.span_id, parents, spans.status, strict=True)),
        "events": list(zip(events.span_id.fillna(""), events.data, strict=True)),
        "memories": {entry.id: entry.model_dump() for entry in moment.memories()},
        "artifacts": list(moment.artifacts().items()),
    }


async def recorded(wb, start, program):
    player = Program(wb)
    await player.play(start)
    with wb.record("random") as player.run:
        await player.look()
        await player.play(program)
    return player.run, player.seen


@pytest.mark.parametrize("on_disk", [False, True], ids=["ram", "disk"])
@settings(max_examples=6)
@given(st.lists(changes, min_size=1, max_size=4), st.lists(steps, min_size=3, max_size=8))
@example(
    [("store", "a", "red fox"), ("write", "a.txt", "one"), ("write", "b.md", "")], EVERY_ACTION
)
def test_every_moment_is_the_state_that_the_program_saw(on_disk, start, program):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # The second failure prunes an entry.
        config = MemoryConfig(semantic=PerKindConfig(decay_on_failure=0.3))
        memory = LocalMemoryStore(folder / "memory.db" if on_disk else ":memory:", config=config)
        with Workbench(store=folder / "store" if on_disk else None, memory=memory) as wb:
            run, seen = asyncio.run(recorded(wb, start, program))
        asyncio.run(memory.close())
        with Workbench(store=folder / "other" if on_disk else None) as other:
            whole = other.load(run.export(folder / "whole.wbrun", everything=True))
            touched = other.load(run.export(folder / "touched.wbrun"))
            assert whole.last_seq == touched.last_seq == run.last_seq == max(seen)
            assert min(seen) == 0
            for seq in range(run.last_seq + 1):
                state = state_at(run, seq)
                # One action may make several records, of which one changes the state.
                around = max(n for n in seen if n <= seq), min(n for n in seen if n >= seq)
                assert state in [seen[n] for n in around]
                assert state_at(whole, seq) == state
                part = touched.at(seq)
                assert part.summary() == run.at(seq).summary()
                assert all(state["memories"][e.id] == e.model_dump() for e in part.memories())
                assert set(part.artifacts().items()) <= set(state["artifacts"])
