"""What the server tells the panel, beside a feed's frames. Its TypeScript types are generated."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from workbench.journal.annotations import ScoreValue
from workbench.views.run_list import ListedRun
from workbench.views.run_search import RunMatch


class Source(Struct, frozen=True, tag="source"):
    """Where the messages after it come from. The panel forgets those before it."""

    store: str | None = None
    """Its folder, relative to the server's root if it is under that. None if there is none yet."""
    announced: bool = False
    """A kernel of the notebook has named it."""
    in_ram: bool = False
    """The kernel's newest workbench has no store."""
    problem: str | None = None


class Listing(Struct, tag="listing"):
    changed: list[ListedRun]
    gone: list[str]
    total: int
    """How many runs the store has. The newest are sent first."""


class ScoreListing(Struct, tag="scores"):
    changed: dict[str, dict[str, ScoreValue]]
    """By run and name, the newest scores of the runs themselves."""
    problem: str | None = None


class RunSearchRequest(Struct):
    """From the panel: look for a text in these runs, in this order. It ends the search before."""

    id: int
    text: Annotated[str, Meta(max_length=1_000)]
    runs: list[str]


class Searched(Struct, tag="searched"):
    id: int
    results: dict[str, RunMatch | None]
    """Of the runs that were searched since the last such message."""
    paused: bool = False
    """It has reached its limit. Another request goes on with the rest."""
    problem: str | None = None


class OtherRuns(Struct, tag="others"):
    """The notebook has no run to show, but its store has this many."""

    count: int


class CellTotals(Struct):
    """What the last execution of a cell recorded."""

    cell_id: str
    execution_count: int
    run: str
    """The last run that it made spans in."""
    running: bool
    latest: bool = False
    """That run is the one that the panel follows."""
    runs: int = 0
    """How many it made spans in."""
    spans: int = 0
    errors: int = 0
    cost_usd: float | None = None


class ImportReport(Struct):
    """How far the import of a file is. While `sending`, each asks for the next piece."""

    stage: Literal["sending", "reading", "done", "failed"]
    share: float
    run: str | None = None
    problem: str | None = None


def schema() -> dict[str, Any]:
    messages = [Source, Listing, ScoreListing, RunSearchRequest, Searched, OtherRuns]
    messages += CellTotals, ImportReport
    return {"$defs": msgspec.json.schema_components(messages)[1]}
