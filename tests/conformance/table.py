"""The manual's table of frameworks. `python -m tests.conformance.table` writes it anew."""

import re

from tests.support.needs import ROOT
from workbench.integrations.catalog import BUILT_IN

PAGE = ROOT / "docs" / "reference" / "frameworks.md"
KINDS = ("agents", "models", "tools")


def with_table(page):
    rows = ["| Library | From | Agents | Models | Tools |", "| --- " * 5 + "|"]
    for each in BUILT_IN:
        if each.covers:
            words = zip(KINDS, ("traced", "replayed", "replayed"), strict=True)
            cells = [word if kind in each.covers else "" for kind, word in words]
            version = f"`{each.requirement}`" if each.requirement else ""
            rows.append(f"| {' | '.join([each.name, version, *cells])} |")
    return re.sub(r"(?m)^\| Library \| From .*\n(\|.*\n)*", "\n".join(rows) + "\n", page)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text()))
