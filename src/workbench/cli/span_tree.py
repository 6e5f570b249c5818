"""A run's spans as lines of text. Rich's own tables and trees are too slow for a large run."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.cli.console import out
from workbench.cli.output import COLOURS, MARKS, money
from workbench.widgets.wording import duration, one_line, tokens

Line = list[Segment]

_DIM = Style(dim=True)
_RED = Style(color="red")
_GAP = "  "
_WIDEST_LABEL = 72
_NARROWEST_LABEL = 28
_ERROR_CHARACTERS = 300
_DEEPEST_INDENT = 16
_started_at = attrgetter("started_at")


class TreeNode(NamedTuple):
    span: SpanState
    depth: int
    branch: str
    """What is drawn before its name."""
    trunk: str
    """What is drawn before the lines under it."""


def walk(state: RunState, width: int | None = None) -> Iterator[TreeNode]:
    """Each span before its children, by time. Past some depth, a number replaces the indent."""
    deepest = _DEEPEST_INDENT if width is None else min(max(width // 10, 1), _DEEPEST_INDENT)
    roots = sorted(state.spans.roots.values(), key=_started_at)
    pending = [TreeNode(root, 0, "", "") for root in reversed(roots)]
    while pending:
        node = pending.pop()
        yield node
        depth, trunk = node.depth + 1, node.trunk
        for index, child in enumerate(sorted(node.span.children, key=_started_at)[::-1]):
            if depth > deepest:
                pending.append(TreeNode(child, depth, f"{trunk}[{depth}] ", trunk))
            elif index:
                pending.append(TreeNode(child, depth, f"{trunk}├ ", f"{trunk}│ "))
            else:
                pending.append(TreeNode(child, depth, f"{trunk}└ ", f"{trunk}  "))


class Figures(NamedTuple):
    kind: str
    status: str
    duration: str
    tokens: str
    cost: str


def figures_of(span: SpanState, now: int, *, live: bool) -> Figures:
    usage = span.counted_usage
    return Figures(
        span.kind,
        span.status(live=live),
        duration(span.duration_ms(now), at_least=span.ended_at is None and not live),
        tokens(usage.input_tokens, usage.output_tokens) if usage else "",
        money(span.cost_usd()),
    )


def label_of(span: SpanState) -> str:
    model = span.facts.model
    notes = [model] if model and span.kind == "llm" and model not in span.name else []
    notes += ["parent missing"] * span.lacks_parent
    return one_line(span.name, 200) + "".join(f" ({one_line(note)})" for note in notes)


def error_of(span: SpanState) -> str:
    parts = (span.error.type, span.error.message) if span.error else ()
    return one_line(": ".join(filter(None, parts)), _ERROR_CHARACTERS)


def tree_lines(
    nodes: Sequence[TreeNode], now: int, width: int | None, *, live: bool
) -> Iterator[Line]:
    """Without a `width`, as for a pipe, nothing is shortened to fit."""
    rows = [(n, label_of(n.span), figures_of(n.span, now, live=live)) for n in nodes]
    columns = {
        name: widest
        for index, name in enumerate(Figures._fields)
        if (widest := max((len(figures[index]) for _, _, figures in rows), default=0))
    }
    room = max((len(node.branch) + 2 + cell_len(label) for node, label, _ in rows), default=0)
    room = min(room, _WIDEST_LABEL) if width is None else _fit(columns, room, width)
    for node, label, figures in rows:
        colour = Style.parse(COLOURS[figures.status])
        line = [
            Segment(node.branch, _DIM),
            Segment(f"{MARKS[figures.status]} ", colour),
            Segment(_padded(label, room - len(node.branch) - 2, cut=width is not None)),
        ]
        styles = {"kind": _DIM, "status": colour}
        for name, column in columns.items():
            text = getattr(figures, name)
            if name in styles:
                line.append(Segment(_GAP + text.ljust(column), styles[name]))
            elif text or (name == "tokens" and figures.cost):
                line.append(Segment(_GAP + text.rjust(column)))
        yield line
        if "tokens" not in columns:
            yield from _notes(node, f"{figures.tokens}{_GAP}{figures.cost}".strip(), _DIM, width)
        yield from _notes(node, error_of(node.span), _RED, width)


def _fit(columns: dict[str, int], label: int, width: int) -> int:
    """Leave out columns until the labels have room, and return that room."""

    def room() -> int:
        return width - sum(columns.values()) - len(_GAP) * len(columns)

    # The mark still tells the status, and tokens and cost move to a line of their own.
    for names in (["kind"], ["status"], ["tokens", "cost"]):
        if room() < min(label, max(_NARROWEST_LABEL, width * 2 // 5)):
            for name in names:
                columns.pop(name, None)
    return min(label, room())


def _padded(text: str, room: int, *, cut: bool) -> str:
    spare = room - cell_len(text)
    return set_cell_size(text, max(room - 1, 0)) + "…" if cut and spare < 0 else text + " " * spare


def _notes(node: TreeNode, text: str, style: Style, width: int | None) -> Iterable[Line]:
    if not text:
        return ()
    indent = node.trunk + ("│ " if node.span.children else "  ")
    parts = [text]
    if width is not None and len(indent) + cell_len(text) > width:
        parts = [part.plain for part in Text(text).wrap(out, max(width - len(indent), 8))]
    return ([Segment(indent, _DIM), Segment(part, style)] for part in parts)
