"""Compares what two runs did to their memory and artifacts.

Not the states that they ended in: a second run in one store starts with all that the first left,
and an imported run holds only what it touched.
"""

from collections import Counter
from collections.abc import Iterator

from workbench.analysis.diff.model import (
    ArtifactChange,
    ArtifactOutcome,
    MemoryAction,
    MemoryChange,
)
from workbench.analysis.diff.normalize import Normalizer
from workbench.analysis.folds.memory import MemoryFold
from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.journal.records import ArtifactWritten, MemoryStored

Source = tuple[Reader, RunState]


def memory_changes(a: Source, b: Source, normalize: Normalizer) -> list[MemoryChange]:
    done_a, done_b = _memory_actions(*a), _memory_actions(*b)
    return [
        change
        for action in done_a
        for change in _unmatched(action, done_a[action], done_b[action], normalize)
    ]


def _memory_actions(reader: Reader, state: RunState) -> dict[MemoryAction, dict[str, str]]:
    """For each action, the redacted contents by entry id."""
    memory = state.memory
    hits = {hit.id: hit.content for recall in memory.recalls for hit in recall.hits}
    done: dict[MemoryAction, dict[str, str]] = {
        "stored": {},
        "recalled": hits,
        "weakened": {},
        "forgot": {},
    }
    # Only a forgotten entry needs the starting pages, which can be large.
    start = MemoryFold()
    start.begin(memory.pages)
    known: dict[str, str] = {}
    for record in memory.changes:
        if isinstance(record, MemoryStored):
            entry = record.redacted or record.entry
            known[entry.id] = entry.content
            if not record.external:
                weakened = record.reason == "reliability"
                done["weakened" if weakened else "stored"][entry.id] = entry.content
        elif not record.external:
            gone = record.entry_id
            if gone not in known and (item := start.entries(reader.blob).get(gone)):
                known[gone] = item.content
            done["forgot"][gone] = known.get(gone, gone)
    return done


def _unmatched(
    action: MemoryAction, a: dict[str, str], b: dict[str, str], normalize: Normalizer
) -> Iterator[MemoryChange]:
    """Ids are usually random, so entries are matched by their content first."""
    only_a, only_b = _surplus(action, a, b, normalize), _surplus(action, b, a, normalize)
    for entry_id, content in only_a.items():
        yield MemoryChange(action=action, a=content, b=only_b.pop(entry_id, None))
    for content in only_b.values():
        yield MemoryChange(action=action, a=None, b=content)


def _surplus(
    action: MemoryAction, ours: dict[str, str], theirs: dict[str, str], normalize: Normalizer
) -> dict[str, str]:
    available = Counter(map(normalize.text, theirs.values()))
    surplus = {}
    for entry_id, content in ours.items():
        key = normalize.text(content)
        if not available[key]:
            surplus[entry_id] = content
        # To recall one text in two copies is to know the same.
        elif action != "recalled":
            available[key] -= 1
    return surplus


def artifact_changes(a: Source, b: Source, normalize: Normalizer) -> list[ArtifactChange]:
    left, right = _outcomes(*a), _outcomes(*b)
    return [
        ArtifactChange(name=name, a=left.get(name), b=right.get(name))
        for name in left | right
        if name not in left or name not in right or _differ(left[name], right[name], normalize)
    ]


def _outcomes(reader: Reader, state: RunState) -> dict[str, ArtifactOutcome]:
    outcomes = {}
    for record in state.artifacts.changes:
        if record.external:
            continue
        if isinstance(record, ArtifactWritten):
            outcomes[record.revision.name] = ArtifactOutcome(record.revision, reader)
        else:
            outcomes[record.name] = ArtifactOutcome(None, reader)
    return outcomes


def _differ(a: ArtifactOutcome, b: ArtifactOutcome, normalize: Normalizer) -> bool:
    if a._revision is None or b._revision is None:  # noqa: SLF001
        return a.deleted != b.deleted
    if a._revision.content.shown == b._revision.content.shown:  # noqa: SLF001
        return False
    one, other = a.content, b.content
    if isinstance(one, str) and isinstance(other, str):
        return normalize.text(one) != normalize.text(other)
    return True
