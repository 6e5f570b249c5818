"""The turns of a transcript. They name messages by their place in one list of distinct ones."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from workbench.analysis.span import SpanState

Mark = Literal["prompt", "rewritten", "answer", "tool", "unsent"]
"""`tool` is a call that ran although no message asks for it. No model got what is `unsent`."""
SENT_AS_ERROR = "Sent as an error"


class Sizes(NamedTuple):
    """Of the parts of a prompt, in characters."""

    instructions: int = 0
    tools: int = 0
    history: int = 0
    results: int = 0


@dataclass(eq=False)
class ToolUse:
    turn: "Turn"
    part: int
    name: str
    id: str | None
    arguments: Any
    span: SpanState | None = None
    result: tuple[int, int] | None = None
    """A message, and a part of it."""
    seen_seq: int | None = None
    """The start of the call that got the result. Until then, the result is from the tool's span."""
    is_error: bool = False
    """As the model was told."""


@dataclass(eq=False)
class Entry:
    message: int
    mark: Mark
    parts: list[int]
    """Without the results that stand beside their calls."""
    uses: list[ToolUse] = field(default_factory=list)


@dataclass
class Change:
    """How a prompt differs from the one before."""

    added: list[int] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    rewritten: list[tuple[int, int]] = field(default_factory=list)
    """The old and the new."""
    tools: bool = False


@dataclass(eq=False)
class Turn:
    """One call of a model."""

    run_id: str
    span: SpanState
    number: int
    folds: tuple[SpanState, ...]
    """The sub-agents that it is in, outermost first."""
    previous: "Turn | None" = None
    """The call whose conversation it continues."""
    kept: int = 0
    """How many messages begin both prompts."""
    rest: list[int] = field(default_factory=list)
    opening: list[int] = field(default_factory=list)
    change: Change = field(default_factory=Change)
    sizes: Sizes = field(default_factory=Sizes)
    tools: int = 0
    """A hash of their definitions."""
    asked: list[Entry] = field(default_factory=list)
    answered: list[Entry] = field(default_factory=list)
    ran: list[Entry] = field(default_factory=list)
    unsent: list[Entry] = field(default_factory=list)
    has_request: bool = False
    """Until then, its prompt is its framework's account."""
    is_settled: bool = False
    """Its answer was read after the call had ended."""

    @property
    def entries(self) -> list[Entry]:
        return [*self.asked, *self.answered, *self.ran, *self.unsent]

    @property
    def sub_agents(self) -> list[str]:
        """A tool is named for itself, though it has the name of the agent that called it."""
        names = (each.agent if each.kind == "agent" else "" for each in self.folds)
        return [
            name or each.name.removeprefix("execute_tool ")
            for name, each in zip(names, self.folds, strict=True)
        ]

    def prompt(self) -> list[int]:
        pieces, turn, wanted = [self.rest], self, self.kept
        while wanted and turn.previous:
            turn = turn.previous
            pieces.append(turn.rest[: max(wanted - turn.kept, 0)])
            wanted = min(wanted, turn.kept)
        return [message for piece in reversed(pieces) for message in piece]
