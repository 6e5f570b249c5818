"""Picks, of all the cells that a kernel ran, those that a run's own cells need."""

import builtins
from dataclasses import dataclass

from workbench.replay.ipynb.history import PastCell
from workbench.replay.ipynb.names import Names, names_in
from workbench.replay.steps.code import own_code

_ALWAYS_DEFINED = frozenset({*dir(builtins), "wb", "display", "get_ipython", "In", "Out"})


@dataclass
class CellSelection:
    cells: list[tuple[PastCell, str]]
    """Each with the code to run, oldest first."""
    undefined: list[str]
    """The names that they use and none of them defines."""


def select(history: list[PastCell]) -> CellSelection:
    candidates = []
    for cell in history:
        code = own_code(cell.source, whole=not cell.is_own)
        names = names_in(code)
        # Run again, the cell that exports a notebook would overwrite it.
        exports = ".export(" in code and not cell.has_records
        if code and not exports and (names.is_valid or (cell.is_own and not cell.failed)):
            candidates.append((cell, code, names))
    modules = {name for *_, names in candidates for name in names.imports}
    late: set[str] = set()
    while True:
        chosen = _needed(candidates, modules, late)
        found = {name for *_, names in chosen for name in names.reads_later}
        if found <= late:
            break
        late |= found
    used = {name for *_, names in chosen for name in names.reads}
    defined = {name for *_, names in chosen for name in names.binds}
    return CellSelection([each[:2] for each in chosen], sorted(used - defined - _ALWAYS_DEFINED))


def _needed(
    candidates: list[tuple[PastCell, str, Names]], modules: set[str], late: set[str]
) -> list[tuple[PastCell, str, Names]]:
    wanted: set[str] = set()
    chosen = []
    for cell, code, names in reversed(candidates):
        # A replay has the run's memory and artifacts already, and a module is changed by settings.
        changes = names.changes - {"wb"} - modules
        sets_up = not cell.failed and (names.is_setting or names.configures & modules)
        if cell.is_own or sets_up or wanted & (names.binds | changes):
            chosen.append((cell, code, names))
            # One that failed may have stopped before any of its definitions.
            wanted -= set() if cell.failed else names.defines
            wanted |= names.reads
            if cell.is_own:
                wanted |= late - names.defines
    return chosen[::-1]
