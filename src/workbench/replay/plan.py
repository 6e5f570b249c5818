"""Where a replay departs from the recorded run."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, get_args

from workbench.journal.records import EffectMode
from workbench.replay.allowed import AllowedHosts, ToolPolicy, Tools
from workbench.replay.errors import ReplayError
from workbench.replay.ignored import Ignored, Patterns
from workbench.replay.tape import RecordedCall, Tape

OnMiss = Literal["raise", "live", "next"]


class ReplayPlan:
    def __init__(
        self,
        tape: Tape,
        *,
        fork_at: str | None,
        overrides: Mapping[str, Any],
        on_miss: OnMiss,
        ignore: Patterns,
        retry_errors: bool,
        tools: Tools,
        allow_hosts: Collection[str],
    ) -> None:
        if on_miss not in get_args(OnMiss):
            raise ValueError(f"on_miss is one of {', '.join(get_args(OnMiss))}; not {on_miss!r}")
        self.on_miss = on_miss
        self.ignored = Ignored(ignore)
        self.retry_errors = retry_errors
        self.tools = ToolPolicy(tools)
        self.hosts = AllowedHosts(allow_hosts)
        self.fork_at = None if fork_at is None else tape.locate(fork_at, "fork_at")
        self.overrides: dict[RecordedCall, Any] = {}
        for given, value in overrides.items():
            if (found := tape.locate(given, "overrides")) not in tape.takes:
                raise ReplayError(
                    f"overrides names the span {tape.spans[found].name!r}, which is not an "
                    "effect. wb.effects(run) lists the effects."
                )
            self.overrides[tape.takes[found]] = value
        self.entered = {outer for take in self.overrides for outer in take.lineage()}
        """The effects that have to run, for the replay to get to something inside them."""
        self.retried = _lasting_failures(tape, self.ignored) if retry_errors else set()
        self.fork_seq: int | None = None
        if self.fork_at in tape.takes:
            self.fork_seq = tape.takes[self.fork_at].start.seq
            self.entered.update(tape.takes[self.fork_at].lineage())
        elif self.fork_at is not None:
            span = tape.spans[self.fork_at]
            self.fork_seq = span.seq
            self.entered.update(take for take in tape.takes.values() if span in take.inside)
        around = {self.fork_at, *(take.id for take in self.overrides)}
        for take in self.entered:
            if take.tool and self.tools.forbids(take.tool) and take.id not in around:
                raise ReplayError(
                    f"The fork or an override is inside the tool {take.tool!r}, which would have "
                    "to run, and tools='serve' runs none."
                )

    def is_past_fork(self, take: RecordedCall) -> bool:
        return self.fork_seq is not None and take.start.seq >= self.fork_seq

    def mode_of(self, take: RecordedCall) -> EffectMode:
        if take in self.overrides:
            return "overridden"
        if (take.tool or take.is_traffic) and self.tools.forbids(
            take.tool, nested=bool(take.parent)
        ):
            return "served"
        if take.tool and self.tools.runs(take.tool):
            return "live"
        runs = take in self.entered or take in self.retried or self.is_past_fork(take)
        return "live" if runs else "served"


def _lasting_failures(tape: Tape, ignored: Ignored) -> set[RecordedCall]:
    """Without those that the run itself made again with success, which would so be done twice."""
    failed: dict[tuple[RecordedCall | None, str], list[RecordedCall]] = {}
    for take in tape.takes.values():
        name, key = take.start.name, take.start.key
        if ignored.patterns:
            key = ignored.key(name, tape.reader.resolve(take.start.arguments))
        if take.has_failed:
            failed.setdefault((take.parent, key), []).append(take)
        elif take.end and take.end.outcome == "returned":
            failed.pop((take.parent, key), None)
    return {take for takes in failed.values() for take in takes}
