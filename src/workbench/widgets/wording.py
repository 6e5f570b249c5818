"""Phrases that the text and the HTML form of a run share."""

from workbench.components.projections import on_show
from workbench.components.shown import Shown
from workbench.views.clipping import shorten
from workbench.views.outline import Outline
from workbench.views.protocol.rows import View
from workbench.views.readable import size as size
from workbench.views.readable import value_line as value_line

_SINGULAR = {"entries": "memory", "memories": "memory"}
_LISTS: dict[View | None, tuple[str, ...]] = {
    None: ("spans", "events", "entries", "recalls", "artifacts"),
    "transcript": ("messages",),
    "flow": ("spans",),
    "memory": ("entries", "recalls"),
}


def lists_of(outline: Outline, view: View | None) -> list[str]:
    """The names of the outline's lists that the view shows and that have rows."""
    return [name for name in _LISTS.get(view, (str(view),)) if outline.counts.get(name)]


def title_of(name: str) -> str:
    return "Memory" if name == "entries" else name.title()


def nothing_yet(view: View | None) -> str:
    nouns = {"memory": "memories", "transcript": "messages", None: "spans"}
    return f"No {nouns.get(view, view)} yet."


def counted(count: int, plural: str) -> str:
    return f"{count:,} {_SINGULAR.get(plural, plural[:-1]) if count == 1 else plural}"


def left_out(outline: Outline, name: str) -> str | None:
    count = outline.counts[name] - len(getattr(outline, name))
    which = "earlier" if name in ("events", "recalls") else "more"
    return f"… and {count:,} {which}, not shown" if count else None


def components(outline: Outline, limit: int) -> tuple[list[Shown], str | None]:
    """The newest, and a word on what is missing."""
    shown = on_show(outline.ui)
    if len(shown) > limit:
        return shown[-limit:], f"… and {len(shown) - limit:,} earlier, not shown"
    return shown, None if shown else "No components yet."


def facts(outline: Outline) -> list[str]:
    totals = outline.totals
    found = [outline.status] if outline.name else []
    if spans := outline.counts.get("spans"):
        found.append(counted(spans, "spans"))
    if outline.errors:
        found.append(counted(outline.errors, "errors"))
    if totals.input_tokens or totals.output_tokens:
        found.append(tokens(totals.input_tokens, totals.output_tokens))
    return found


def tokens(sent: int | None, received: int | None) -> str:
    return "" if sent is None else f"{sent:,} → {received or 0:,} tok"


def duration(ms: float | None, *, at_least: bool = False) -> str:
    """`at_least` is for what was interrupted, and so has no known end."""
    if ms is None:
        return "time unknown"
    if at_least:
        return f"at least {duration(ms)}"
    if ms < 999.5:
        return f"{ms:.2f} ms" if ms < 0.995 else f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def one_line(text: str, room: int = 120) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    line = shorten(" ".join(text.split()), room)
    return "".join(char if char.isprintable() else "\ufffd" for char in line)
