"""Pairs each call of a tool with its span, and with its result."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from workbench.analysis.span import SpanState
from workbench.analysis.transcript.model import ToolUse
from workbench.calls.messages import ToolResultPart
from workbench.values.lenient import decoded, first_text

_OPEN_USES = 500


def tool_of(span: SpanState) -> tuple[str, str | None]:
    """Its name, and the id of its call."""
    name = first_text(span.attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    ids = "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id"
    return name or span.name.removeprefix("execute_tool "), first_text(span.attributes, *ids)


class OpenUses:
    """Ids may repeat or be missing, so the newest turn that fits is taken, and its first call."""

    def __init__(self) -> None:
        self._uses: deque[ToolUse] = deque(maxlen=_OPEN_USES)

    def add(self, use: ToolUse) -> None:
        self._uses.append(use)

    def withdraw(self, uses: Iterable[ToolUse]) -> None:
        for use in set(uses).intersection(self._uses):
            self._uses.remove(use)

    def for_span(
        self, span: SpanState, folds: tuple[SpanState, ...], arguments: Callable[[], Any]
    ) -> ToolUse | None:
        """None for a second attempt at a call, which must not take the place of another."""
        name, call_id = tool_of(span)
        near = [use for use in self._uses if use.turn.folds == folds]
        near = [use for use in near if use.turn.span.started_at <= span.started_at]
        fitting = [use for use in near if call_id and use.id == call_id]
        if not fitting:
            fitting = [use for use in near if use.name in (name, name.rpartition(".")[2])]
            if len(fitting) > 1:
                given = decoded(arguments())
                newest = fitting[-1].turn
                alike = [use for use in fitting if use.arguments == given]
                fitting = [u for u in alike if u.span is None or u.turn is newest] or fitting
        return _first_of_newest(use for use in fitting if use.span is None)

    def for_result(self, part: ToolResultPart, turns: tuple[object, ...]) -> ToolUse | None:
        """Its call is most likely in one of these turns."""
        free = [use for use in self._uses if not use.seen_seq]
        by_id = [use for use in free if part.id and use.id == part.id]
        unnamed = [u for u in free if not (part.id and u.id) and part.name in (None, u.name)]
        own = [use for use in by_id or unnamed if use.turn in turns]
        # Where the provider keeps the history, a prompt holds nothing of the one before.
        return _first_of_newest(own or by_id)

    def close(self, use: ToolUse) -> None:
        if use.span and use.seen_seq and use in self._uses:
            self._uses.remove(use)


def _first_of_newest(uses: Iterable[ToolUse]) -> ToolUse | None:
    return max(uses, key=lambda use: use.turn.number, default=None)
