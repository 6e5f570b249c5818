"""Which runs a query across runs is about."""

from collections.abc import Iterable

from workbench.analysis.query import wildcard_matcher
from workbench.core.run import Run
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo


def chosen_runs(
    reader: Reader, runs: Run | str | Iterable[Run | str] | None
) -> list[tuple[Reader, RunInfo]]:
    """Oldest first. A name stands for all the runs that have it, and may hold `*`."""
    if runs is None:
        return [(reader, info) for info in reversed(reader.runs())]
    chosen: dict[str, tuple[Reader, RunInfo]] = {}
    for item in runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]:
        if isinstance(item, Run):
            chosen[item.id] = item.reader, item.info()
        elif isinstance(item, str):
            chosen.update((info.id, (reader, info)) for info in _named(reader, item))
        else:
            raise TypeError(f"Expected a Run, or its name or id, not {type(item).__name__}")
    return sorted(chosen.values(), key=lambda pair: pair[1].started_at)


def _named(reader: Reader, name: str) -> list[RunInfo]:
    if "*" not in name and (info := reader.info(name)):
        return [info]
    fits = wildcard_matcher("runs", name)
    found = [info for info in reversed(reader.runs()) if fits(info.name)]
    return found if found or "*" in name else [reader.find(name)]
