"""Choosing what of a workbook is printed, by hiding sheets and setting print areas."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from xml.dom import minidom

from workbench.execution.errors import failed
from workbench.execution.inputs import CELL_RANGE

_INDEX = "xl/workbook.xml"
_MAX_INDEX_BYTES = 4 * 1024 * 1024
_MAX_UNPACKED_BYTES = 512 * 1024 * 1024
_PRINT_AREA = "_xlnm.Print_Area"


def selected(workbook: bytes, sheets: Sequence[str], ranges: Sequence[str]) -> bytes:
    """A range without a sheet is of each of `sheets`, or else of the first sheet."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old:
        unpacked = sum(each.file_size for each in old.infolist())
        if unpacked > _MAX_UNPACKED_BYTES or old.getinfo(_INDEX).file_size > _MAX_INDEX_BYTES:
            raise failed("The workbook is too large, unpacked, to choose sheets from")
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
            new.writestr(_INDEX, _narrowed(old.read(_INDEX), sheets, ranges))
            for name in set(old.namelist()) - {_INDEX}:
                with old.open(name) as source, new.open(name, "w") as target:
                    shutil.copyfileobj(source, target)
    return result.getvalue()


def _narrowed(index: bytes, sheets: Sequence[str], ranges: Sequence[str]) -> bytes:
    document = minidom.parseString(index)
    elements = document.getElementsByTagNameNS("*", "sheet")
    names = [each.getAttribute("name") for each in elements]

    def number(name: str) -> int:
        for at, each in enumerate(names):
            if each.casefold() in (name.casefold(), name.strip("'").replace("''", "'").casefold()):
                return at
        raise failed(f"The workbook has no sheet {name!r}. It has: {', '.join(names)}")

    chosen = [number(name) for name in sheets]
    areas: dict[int, list[str]] = defaultdict(list)
    for match in filter(None, map(CELL_RANGE.fullmatch, ranges)):
        cells = re.sub(r"\$?([A-Z]+|\d+)", r"$\1", match["cells"].upper())
        for at in [number(match["sheet"])] if match["sheet"] else chosen or [0]:
            areas[at].append("'{}'!{}".format(names[at].replace("'", "''"), cells))
    shown = {*chosen, *areas}
    for at, element in enumerate(elements):
        element.setAttribute("state", "visible" if at in shown else "hidden")

    (listed,) = document.getElementsByTagNameNS("*", "sheets")
    prefix = f"{listed.prefix}:" if listed.prefix else ""
    (root,) = document.getElementsByTagNameNS("*", "workbook")
    # The active sheet is printed even if it is hidden.
    for old_views in document.getElementsByTagNameNS("*", "bookViews"):
        root.removeChild(old_views)
    views, view = (document.createElement(prefix + tag) for tag in ("bookViews", "workbookView"))
    view.setAttribute("activeTab", str(min(shown)))
    views.appendChild(view)
    root.insertBefore(views, listed)

    defined = next(iter(document.getElementsByTagNameNS("*", "definedNames")), None)
    if defined is None:
        defined = document.createElement(prefix + "definedNames")
        root.insertBefore(defined, listed.nextSibling)  # type: ignore[arg-type]
    kept = {str(at) for at in shown - areas.keys()}
    for old in defined.getElementsByTagNameNS("*", "definedName"):
        if old.getAttribute("name") == _PRINT_AREA and old.getAttribute("localSheetId") not in kept:
            defined.removeChild(old)
    for at, parts in areas.items():
        area = defined.appendChild(document.createElement(prefix + "definedName"))
        area.setAttribute("name", _PRINT_AREA)
        area.setAttribute("localSheetId", str(at))
        area.appendChild(document.createTextNode(",".join(parts)))
    return document.toxml("utf-8")
