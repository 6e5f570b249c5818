"""Choosing the runs to delete, by age and by the size of their store."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from workbench.journal.stores.base import Footprint, RunInfo

# Some of a deleted run's pages stay, since other runs have rows on them too.
_SHARE_FREED = 0.97


class Choice(NamedTuple):
    run: RunInfo
    frees: int
    """An estimate in bytes. Shared content counts for the last run to let go of it."""


def choose_runs(
    runs: Iterable[RunInfo], footprint: Footprint, *, before: int | None, max_bytes: int | None
) -> list[Choice]:
    """Oldest first: those last written `before` that time, then more until the rest fits."""
    users = Counter(chain(*footprint.uses.values(), *footprint.members.values()))
    content = sum(footprint.records.values()) + sum(footprint.blobs.values())
    # Half-empty pages are shared out among the runs, by their size.
    scale = _SHARE_FREED * max(footprint.total - footprint.fixed, content) / max(content, 1)
    left = footprint.total
    chosen = []
    for run in sorted(runs, key=lambda run: run.updated_at):
        too_old = before is not None and run.updated_at < before
        too_large = max_bytes is not None and left > max_bytes
        if not (too_old or too_large):
            break
        if run.status == "running" or run.id not in footprint.records:
            continue
        blobs, let_go = 0, list(footprint.uses.get(run.id, ()))
        while let_go:
            users[digest := let_go.pop()] -= 1
            if not users[digest]:
                blobs += footprint.blobs.get(digest, 0)
                let_go += footprint.members.get(digest, ())
        frees = min(round((footprint.records[run.id] + blobs) * scale), left - footprint.fixed)
        chosen.append(Choice(run, frees))
        left -= frees
    return chosen
