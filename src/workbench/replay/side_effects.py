"""Does again, in a replay's run and on its copies, what a served effect did the first time."""

import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace
from opentelemetry.context import get_current

from workbench.analysis.conventions.meaning import resolved
from workbench.analysis.state import RunState
from workbench.journal import records as r
from workbench.journal.context import shared_attributes
from workbench.journal.ids import new_span_id
from workbench.journal.reader import Reader
from workbench.journal.runlog import RunLog
from workbench.memory.past import memory_of
from workbench.replay.copies import StateCopies
from workbench.replay.tape import RecordedCall
from workbench.values.snapshot import snapshot_mapping
from workbench.workspace.content import ArtifactContent, payload_of

Publish = Callable[[Callable[[RunLog], r.Record], RunLog | None], None]
"""Adds a change to the run that made it, and as an external one to the replay's other runs."""


class Place(NamedTuple):
    """Where in the replay an effect is served."""

    log: RunLog
    effect: str
    trace: str | None
    span: str | None


class _Scene:
    """One serving of one effect, with new ids for the spans and effects inside it."""

    def __init__(self, take: RecordedCall, place: Place) -> None:
        self.place = place
        self.ids: dict[str | None, str | None] = defaultdict(new_span_id)
        self.ids.update({take.start.span: place.span, take.id: place.effect, None: None})


class SideEffectReplayer:
    """Records of concurrent effects come out in their recorded order. The caller holds a lock."""

    def __init__(self, source: Reader, copies: StateCopies, publish: Publish) -> None:
        self.copies = copies
        self._source = source
        self._publish = publish
        self._due: list[tuple[int, int, int, r.Record, _Scene | None]] = []
        self._serials = itertools.count()

    def expect(self, take: RecordedCall, place: Place) -> None:
        scene = _Scene(take, place)
        # What a task of its own did after it had returned can't be left for later.
        last = take.end.seq if take.end else 0
        for record in take.inside:
            entry = (min(record.seq, last), record.seq, next(self._serials), record, scene)
            heapq.heappush(self._due, entry)

    def expect_external(self, visible_from: int, change: r.Record) -> None:
        heapq.heappush(self._due, (visible_from, change.seq, next(self._serials), change, None))

    def play_until(self, seq: int) -> None:
        while self._due and self._due[0][0] <= seq:
            *_, record, scene = heapq.heappop(self._due)
            if scene is None:
                self._change(replace(record, span=None, cell=None, time=time.time_ns()), None)
            else:
                self._play(record, scene)

    def _play(self, record: r.Record, scene: _Scene) -> None:
        moved = self._moved(record, scene)
        moved = replace(moved, span=scene.ids[record.span], cell=None, time=time.time_ns())
        if isinstance(moved, r.StateChange):
            self._change(moved, scene.place.log)
            return
        if isinstance(moved, r.MemoryRecalled):
            self.copies.memory.apply(moved)
        scene.place.log.append(moved)

    def _moved(self, record: r.Record, scene: _Scene) -> r.Record:
        resolve, ids, trace = self._source.resolve, scene.ids, scene.place.trace
        match record:
            case r.SpanStarted():
                marks = {r.SERVED_ATTRIBUTE: True, r.SOURCE_ATTRIBUTE: record.span}
                attributes = self._attributes(record.attributes) | marks
                return replace(
                    record, trace=trace, parent=ids[record.parent], attributes=attributes
                )
            case r.SpanUpdated() | r.SpanEnded():
                events = [
                    replace(e, time=time.time_ns(), attributes=resolved(e.attributes, resolve))
                    for e in record.events
                ]
                return replace(
                    record, attributes=self._attributes(record.attributes), events=events
                )
            case r.EventEmitted():
                return replace(record, trace=trace, data=resolved(record.data, resolve))
            case r.EffectStarted():
                own = {"id": ids[record.id], "parent": ids[record.parent], "source": record.id}
                return replace(record, mode="served", arguments=resolve(record.arguments), **own)
            case r.EffectEnded():
                values = {n: resolve(getattr(record, n)) for n in ("result", "error", "items")}
                return replace(record, id=ids[record.id], **values)
        return record

    def _attributes(self, attributes: r.Attributes) -> r.Attributes:
        copied = resolved(attributes, self._source.resolve)
        copied.pop(r.SOURCE_ATTRIBUTE, None)
        if r.EFFECT_ATTRIBUTE in copied:
            copied[r.EFFECT_ATTRIBUTE] = "served"
        # Or the replay would be found under the recording's user and session.
        own = snapshot_mapping(shared_attributes(get_current()))
        return copied | {key: value for key, value in own.items() if key in copied}

    def _change(self, change: Any, own: RunLog | None) -> None:
        if isinstance(change, r.ArtifactWritten):
            if written := self.copies.artifacts.write(change.revision):
                self._publish(lambda log: _rewritten(change, *written, log), own)
            return
        if isinstance(change, r.ArtifactDeleted):
            self.copies.artifacts.delete(change.name)
        else:
            self.copies.memory.apply(change)
        self._publish(lambda _: replace(change), own)

    def announce(self, reader: Reader, shown: RunState, target: RunState) -> None:
        """Record what turns the state that the replay's run shows into that of new copies."""
        now = time.time_ns()
        changes: list[r.Record] = []
        had, wanted = memory_of(reader, shown), memory_of(self._source, target)
        changes += [r.MemoryForgotten(entry, time=now) for entry in had if entry not in wanted]
        changes += [r.MemoryStored(e, time=now) for e in wanted.values() if had.get(e.id) != e]
        before, after = _contents(shown), _contents(target)
        stale = [name for name in before if before[name] != after.get(name)]
        changes += [r.ArtifactDeleted(name, time=now) for name in stale]
        for change in changes:
            self._publish(lambda _, change=change: replace(change), None)  # type: ignore[misc]
        workspace = self.copies.artifacts.workspace()
        for name in (name for name in after if before.get(name) != after[name]):
            recorded = target.artifacts.versions[name]
            for old, new in zip(recorded, workspace.peek_history(name), strict=False):
                written = r.ArtifactWritten(old.revision, time=now)
                self._publish(
                    lambda log, w=written, v=new: _rewritten(w, v.version, v.content, log),  # type: ignore[misc]
                    None,
                )


def _contents(state: RunState) -> dict[str, list[str]]:
    versions = state.artifacts.versions
    return {name: [each.revision.content.shown for each in versions[name]] for name in versions}


def _rewritten(
    change: r.ArtifactWritten, version: int, written: ArtifactContent, log: RunLog
) -> r.Record:
    content = log.keep(payload_of(written, log.redactor))
    return replace(change, revision=replace(change.revision, version=version, content=content))
