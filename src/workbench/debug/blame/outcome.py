"""What a search found, and the words for it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from workbench.analysis.findings.model import brief
from workbench.debug.blame.suspects import Suspect

if TYPE_CHECKING:
    from workbench.core.run import Run

_MOST_REASONS = 3


@dataclass(frozen=True)
class BlameFork:
    """One experiment of `blame`. One that is at no call is a plain replay."""

    run: Run
    span_id: str | None
    """Of the first call that was made afresh, in the run that failed."""
    passed: bool | None
    """None if it counts for neither side."""
    reason: str = ""
    """Why it counts for neither side, or what the task raised."""


@dataclass(frozen=True, repr=False)
class Outcome:
    run: Run
    span_id: str | None
    """Of the call that decided. None if nothing is blamed."""
    confidence: float
    """The probability that this call decided or, with none blamed, that the likeliest did."""
    forks: list[BlameFork]
    suspects: list[Suspect]
    """The calls that a fork could make afresh, in order."""
    stopped: str = ""
    """What ended the search before it was sure."""
    served_tools: list[str] = field(default_factory=list)
    """Those that could not run, and so gave their recorded results in every fork."""
    uncalled_tools: list[str] = field(default_factory=list)
    """Those that were let run, and that neither the run nor a fork called."""

    def sides(self) -> tuple[list[BlameFork], list[BlameFork]]:
        """The forks that count: those that made the blamed call afresh, and those served it."""
        order: dict[str | None, int] = {s.span_id: n for n, s in enumerate(self.suspects)}
        blamed = order.get(self.span_id, -1)
        counted = [fork for fork in self.forks if fork.passed is not None]
        counted.sort(key=lambda fork: order.get(fork.span_id, len(order)))
        afresh = [fork for fork in counted if order.get(fork.span_id, len(order)) <= blamed]
        return afresh, counted[len(afresh) :]

    @property
    def passing_fork(self) -> Run | None:
        """Of those that made the blamed call afresh and passed, the nearest to the failed run."""
        return next((fork.run for fork in reversed(self.sides()[0]) if fork.passed), None)

    @property
    def verdict(self) -> str:
        """What was found, in a sentence or two."""
        if self.span_id is None:
            return f"Nothing is blamed: {self._why_not()}."
        afresh, served = (f"{sum(bool(f.passed) for f in s)} of {len(s)}" for s in self.sides())
        return (
            f"{self._likeliest()} decided the failure, with {percent(self.confidence)} confidence. "
            f"Made afresh, {afresh} forks passed; as recorded, {served}."
        )

    def _likeliest(self) -> str:
        number, call = max(enumerate(self.suspects, 1), key=lambda each: each[1].probability)
        return f"“{brief(call.name, 60)}” (suspect {number} of {len(self.suspects)})"

    def _why_not(self) -> str:
        first, *others = self.forks
        if first.passed:
            return "a plain replay of the run passes the check"
        if not self.suspects:
            return (
                "the task's calls are all tools that may not run. Pass tools='run' or a list of "
                "names, or mark a model with @wb.effect(kind='llm')"
            )
        if not (counted := [fork for fork in others if fork.passed is not None]):
            return "no fork ran to its end"
        if not any(fork.passed for fork in counted):
            tools = brief(", ".join(self.served_tools), 80)
            hint = tools and f". If a tool gave a bad result ({tools}), name it in tools=[…]"
            return f"no fork passed, of {len(counted)} that counted{hint}"
        if any(fork.passed and fork.span_id is None for fork in counted):
            return "a plain replay passes at times, so more than the recorded calls decides"
        if not self.stopped:
            return "forks pass, but their rate does not fall at any one call"
        return (
            f"the evidence is thin. The likeliest is {self._likeliest()}, "
            f"at {percent(self.confidence)}"
        )

    def __repr__(self) -> str:
        lines = [self.verdict, self.stopped]
        if self.uncalled_tools:
            names = ", ".join(map(repr, self.uncalled_tools))
            lines.append(f"tools= names {names}, which neither the run nor a fork called.")
        reasons = Counter(fork.reason for fork in self.forks if fork.passed is None)
        if reasons:
            lines.append(f"{reasons.total()} of {len(self.forks)} forks counted for neither side:")
            lines += [f"{count:4}  {why}" for why, count in reasons.most_common(_MOST_REASONS)]
        if len(reasons) > _MOST_REASONS:
            lines.append("  …")
        return "\n".join(filter(None, lines))


def percent(probability: float) -> str:
    """Never rounded up to certainty."""
    return f"{min(probability, 0.99):.0%}"
