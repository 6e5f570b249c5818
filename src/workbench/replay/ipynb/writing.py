"""The notebook's cells. Its code is fixed text, numbers, base64 and the recorded cells' sources."""

from itertools import groupby
from typing import IO

from workbench.interop.excerpt import Excerpt
from workbench.replay.ipynb.cut import CellsExcerpt
from workbench.replay.ipynb.document import NotebookDocument, quoted
from workbench.replay.ipynb.history import PastCell, kernel_history
from workbench.replay.ipynb.needs import CellSelection, select
from workbench.replay.steps.splitting import cell_steps, span_steps
from workbench.replay.tape import Tape
from workbench.values.redaction import REDACTED

_RUN = "recorded_run"
_BEGIN = f"%workbench replay {_RUN} --strict --as replayed_run"
_HOLDS_TIMES = "nbval-ignore-output"
_MOST_NAMED = 8

_CELLS = """\
Run the cells from the top. Each is served the model and tool calls that it made when it was \
recorded, and says whether it matched. Memory and artifacts are copies. To change a cell and have \
its new calls run live, run `%workbench fork` first.

The other code in these cells runs for real, so read it as you would any notebook's."""

_SET_UP = """\
The recorded cells need these earlier ones. They run in a replay of their own, so they call no \
model and leave your memory and artifacts alone."""

_STEPS = """\
This run has no notebook cells, so it has no code. Each cell below plays one top-level step back: \
its spans, events, memories and artifacts appear in the cockpit as they were recorded.

To run your own code against a step's recorded calls, remove `--play` and add the code below it."""


def write_notebook(excerpt: Excerpt, stream: IO[bytes]) -> None:
    tape, document = Tape(excerpt.reader, excerpt.info.id), NotebookDocument(excerpt.redactor)
    by_cell = bool(cell_steps(tape))
    document.text(f"# Replay of {quoted(excerpt.info.name)}\n\n{_CELLS if by_cell else _STEPS}")
    document.code("%load_ext workbench\n_ = wb.instrument()")
    document.bundle(excerpt, _RUN)
    if by_cell:
        _add_cells(document, excerpt, select(kernel_history(excerpt.reader, excerpt.info)))
    else:
        _add_steps(document, tape)
    document.text("## Compare with the recording")
    document.code(f"%workbench stop\n{_RUN}.diff(replayed_run)", tags=[_HOLDS_TIMES])
    document.write(stream)


def _add_steps(document: NotebookDocument, tape: Tape) -> None:
    document.code(f"{_BEGIN}\nreplayed_run.show()", tags=[_HOLDS_TIMES])
    for step in span_steps(tape):
        heading = f"## Step {step.number}: {quoted(document.redactor.text(step.name))}"
        calls = list(dict.fromkeys(document.redactor.text(t.start.name) for t in step.takes))
        document.text(f"{heading}\n\nIt calls {_listed(calls)}." if calls else heading)
        document.code(f"%workbench step {step.number} --play")


def _add_cells(document: NotebookDocument, excerpt: Excerpt, selection: CellSelection) -> None:
    cells = selection.cells
    first = next((index for index, (cell, _) in enumerate(cells) if cell.is_own), len(cells))
    if first or selection.undefined:
        document.text(f"## Set-up\n\n{_SET_UP}" if first else "## Set-up")
    if selection.undefined:
        document.text(
            f"**Define {_listed(selection.undefined)} here.** The cells below use these names, "
            "and no cell that was found when this notebook was written defines them."
        )
    _add_set_up(document, excerpt, cells[:first])
    document.text("## The recorded cells")
    document.code(_BEGIN)
    for cell, code in cells[first:]:
        _add_cell(document, cell, code)


def _add_set_up(
    document: NotebookDocument, excerpt: Excerpt, cells: list[tuple[PastCell, str]]
) -> None:
    holders = [cell.effects_in for cell, _ in cells]
    holder = next(filter(None, holders), None)
    paired = [(holder := own or holder, each) for own, each in zip(holders, cells, strict=True)]
    for run_id, group in groupby(paired, key=lambda pair: pair[0]):
        members = [each for _, each in group]
        if run_id:
            counts = {cell.count for cell, _ in members if cell.effects_in}
            document.bundle(CellsExcerpt(excerpt, run_id, counts), "recorded_set_up")
        document.code(f"%workbench replay {'recorded_set_up' if run_id else _RUN}")
        for cell, code in members:
            _add_cell(document, cell, code)


def _add_cell(document: NotebookDocument, cell: PastCell, code: str) -> None:
    code = document.redactor.text(code)
    if REDACTED in code:
        document.text(
            f"**A secret was removed from the next cell**, and `{REDACTED}` stands in its place. "
            "Served calls don't need it. Put it back before you run any live."
        )
    if cell.failed:
        document.text("The next cell failed when it was recorded, so its error stops nothing.")
        document.code(code, cell.cell_id, tags=["raises-exception"])
    else:
        document.code(code, cell.cell_id)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(quoted, names[:_MOST_NAMED])) + more
