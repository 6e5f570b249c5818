"""Which recorded effect answers a call, and what is to be done with it."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec import json

from workbench.calls.call import Call
from workbench.calls.kinds import ToolCall
from workbench.journal.records import EffectKind, EffectMode
from workbench.journal.secrets import effect_key, key_of
from workbench.replay import difference
from workbench.replay.errors import ReplayMiss
from workbench.replay.plan import ReplayPlan
from workbench.replay.secret_marks import are_equal
from workbench.replay.tape import RecordedCall, ReplayRange, Tape
from workbench.values.redaction import REDACTED

_MOST_COMPARED = 200
# For `on_miss="next"`, which compares at every call, and not only at the first miss.
_MOST_AHEAD = 50
NEVER_RUNS = "Replay with tools=None or a list of names to run it: tools='serve' runs no tool."


class Lookup(NamedTuple):
    call: Call
    key: str
    arguments: Any
    """Redacted."""
    within: RecordedCall | None
    """The recorded effect that the caller is in."""
    in_new_effect: bool
    """Whether the caller is in an effect that the recorded run does not have."""
    secrets: str | None = None
    owner: Mapping[str, str] = {}

    @property
    def name(self) -> str:
        return self.call.name

    @property
    def kind(self) -> EffectKind:
        return self.call.kind

    @property
    def tool(self) -> str | None:
        is_tool = isinstance(self.call, ToolCall) and self.call.span_kind == "tool"
        return self.name.removeprefix("execute_tool ") if is_tool else None


class Verdict(NamedTuple):
    mode: EffectMode
    take: RecordedCall | None = None
    miss: ReplayMiss | None = None
    approximate: bool = False
    """Whether it is served another call's result, or not all that the call gave and did."""


class Matcher:
    """Hands out the effects of one stretch, each once. The caller keeps threads apart."""

    def __init__(self, tape: Tape, plan: ReplayPlan, stretch: ReplayRange) -> None:
        self.misses: list[ReplayMiss] = []
        self.forked = False
        self._tape = tape
        self._plan = plan
        self._takes = stretch.takes
        self._unused = dict.fromkeys(stretch.takes)
        self._by_key: dict[tuple[RecordedCall | None, str], deque[RecordedCall]] = defaultdict(
            deque
        )
        for take in stretch.takes:
            self._by_key[self._parent(take), take.start.key].append(take)
        self._has_retried = False
        self._members = frozenset(stretch.takes)

    def _parent(self, take: RecordedCall) -> RecordedCall | None:
        # The stretch of a span can begin inside an effect.
        return take.parent if take.parent in self._unused else None

    def will_serve(self, take: RecordedCall) -> bool:
        return take in self._members and self._plan.mode_of(take) != "live"

    def offered(self) -> list[RecordedCall]:
        return list(self._unused)

    def unused(self) -> list[RecordedCall]:
        """Those before the fork that no call has asked for, without the ones inside them."""
        waiting = (take for take in self._unused if take.parent not in self._unused)
        return [take for take in waiting if not (self._plan.is_past_fork(take) or take.reads_state)]

    def decide(self, request: Lookup) -> Verdict:
        take = self._equal(request)
        verdict = self._unmatched(request) if take is None else self._use(take, request)
        acts = request.tool or request.call.is_incidental
        nested = request.within is not None or request.in_new_effect
        if (
            verdict.mode == "live"
            and acts
            and self._plan.tools.forbids(request.tool, nested=nested)
        ):
            verdict = Verdict(
                "missed", miss=self._miss(request, self._nearest(request), NEVER_RUNS)
            )
        if verdict.mode == "live" and self.misses:
            # Else a retry or a fallback could turn a miss into a paid call.
            return Verdict("missed", miss=self.misses[0])
        if verdict.miss:
            self.misses.append(verdict.miss)
        return verdict

    def has(self, request: Lookup) -> bool:
        return self._equal(request) is not None

    def _equal(self, request: Lookup) -> RecordedCall | None:
        for key in self._keys(request):
            queue = self._by_key.get((request.within, key), deque())
            while queue and queue[0] not in self._unused:
                queue.popleft()
            elsewhere = self._unused if request.in_new_effect else ()
            nearly = None
            for take in chain(queue, (take for take in elsewhere if take.start.key == key)):
                if take in self._unused and not self._hidden_difference(take, request):
                    return take
                if take in self._unused and self._same_secrets(take, request) is not False:
                    nearly = nearly or take
            # A framework's tool has no `ignore=` to leave out its object's attributes with.
            if nearly and request.kind == "tool":
                return nearly
        return None

    def _hidden_difference(self, take: RecordedCall, request: Lookup) -> str | None:
        """What tells them apart beside their stored arguments."""
        if self._same_secrets(take, request) is False:
            return "a secret, which is not stored"
        recorded, given = take.start.owner, request.owner
        names = (name for name in recorded if name in given and name not in self._tape.changed)
        return ", ".join(name for name in names if recorded[name] != given[name]) or None

    def _same_secrets(self, take: RecordedCall, request: Lookup) -> bool | None:
        """None if that can't be told, as when the code passes on a result that was redacted."""
        if not (take.start.masked or request.secrets):
            return True
        same = are_equal(take.start.secrets, request.secrets)
        return None if same is False and _holds_stand_in(request.call.canonical) else same

    def _keys(self, request: Lookup) -> Iterator[str]:
        """The run may have been redacted by other rules: an earlier release's, or an export's."""
        yield request.key
        unredacted = request.call.canonical
        if request.arguments is not unredacted:
            yield effect_key(request.name, unredacted)
        for name, arguments in request.call.earlier_keys():
            if name in self._tape.names:
                yield key_of(name, arguments, request.call.recording.journal.redactor)[0]  # type: ignore[union-attr]
        for take in self._otherwise_redacted:
            alike = take in self._unused and take.start.name == request.name
            if alike and _fits(self._arguments(take), unredacted):
                yield take.start.key
        if self._plan.ignored.patterns:
            loose = self._plan.ignored.key(request.name, request.arguments)
            similar = self._by_loose_key.get(loose, ())
            yield from (take.start.key for take in similar if take in self._unused)

    @cached_property
    def _by_loose_key(self) -> dict[str, list[RecordedCall]]:
        found = defaultdict(list)
        for take in self._takes:
            found[self._plan.ignored.key(take.start.name, self._arguments(take))].append(take)
        return found

    @cached_property
    def _otherwise_redacted(self) -> list[RecordedCall]:
        unmasked = (take for take in self._takes if not take.start.masked)
        return [t for t in unmasked if _holds_stand_in(self._arguments(t))]

    def _use(self, take: RecordedCall, request: Lookup) -> Verdict:
        mode = self._plan.mode_of(take)
        mode = "served" if take.reads_state and mode == "live" else mode
        del self._unused[take]
        self.forked |= self._plan.is_past_fork(take) and not take.reads_state
        self._has_retried |= take in self._plan.retried
        if mode != "live":
            for nested in take.nested:
                self._unused.pop(nested, None)
        if mode == "served" and take.end is None:
            return self._go_live_or_miss(
                ReplayMiss(
                    f"The call {request.name!r} never finished in the run {self._tape.name!r}, so "
                    f"there is no result to serve. To run it, replay with fork_at={take.id!r}.",
                    name=request.name,
                    nearest=take.id,
                )
            )
        end = take.end
        has_changed = end and any(not name.startswith("self._") for name in end.changed)
        is_exact = (
            not (end and end.altered) and not has_changed and self._same_secrets(take, request)
        )
        is_exact = is_exact and not self._hidden_difference(take, request)
        return Verdict(mode, take, approximate=mode == "served" and not is_exact)

    def _unmatched(self, request: Lookup) -> Verdict:
        plan = self._plan
        bare_recall = request.kind == "recall" and self._tape.has_bare_recalls
        if self.forked or bare_recall or (request.tool and plan.tools.runs(request.tool)):
            return Verdict("live")
        alike = self._next_alike(request) if plan.on_miss == "next" else []
        if nearest := self._nearest_of(alike, request):
            verdict = self._use(nearest, request)
            return verdict._replace(approximate=verdict.mode == "served")
        if plan.fork_seq is None and plan.on_miss == "live":
            return Verdict("live")
        nearest = self._nearest(request)
        if nearest in self._unused and nearest in plan.overrides and plan.is_past_fork(nearest):
            return self._use(nearest, request)
        if plan.fork_seq is not None:
            is_early = any(take.end and take.end.seq < plan.fork_seq for take in self.unused())
            if not is_early or (nearest and plan.is_past_fork(nearest)):
                self.forked = True
                return Verdict("live")
        return self._go_live_or_miss(self._miss(request, nearest))

    def _next_alike(self, request: Lookup) -> list[RecordedCall]:
        """A mere likeness must not be what makes a call run again, or run before the fork."""
        plan = self._plan
        due = (t for t in self._unused if t.parent not in self._unused and t not in plan.retried)
        alike = list(islice((take for take in due if _is_alike(take, request)), _MOST_AHEAD))
        return [take for take in alike if not plan.is_past_fork(take)] or alike

    def _go_live_or_miss(self, miss: ReplayMiss) -> Verdict:
        return Verdict("live") if self._plan.on_miss == "live" else Verdict("missed", miss=miss)

    def _nearest(self, request: Lookup) -> RecordedCall | None:
        of_kind = [take for take in self._takes if take.start.kind == request.kind]
        alike = [take for take in of_kind if _is_alike(take, request)]
        unused = [take for take in alike if take in self._unused]
        return self._nearest_of((unused or alike or of_kind)[:_MOST_COMPARED], request)

    def _nearest_of(self, takes: list[RecordedCall], request: Lookup) -> RecordedCall | None:
        """Of several that are as near, the first."""
        bare = self._plan.ignored.removed_from
        given = bare(request.arguments)
        return min(
            takes,
            key=lambda take: difference.distance(bare(self._arguments(take)), given),
            default=None,
        )

    def _arguments(self, take: RecordedCall) -> Any:
        return self._tape.reader.resolve(take.start.arguments)

    def _miss(
        self, request: Lookup, nearest: RecordedCall | None, cure: str | None = None
    ) -> ReplayMiss:
        run = f"the run {self._tape.name!r}"
        equal = [take for take in self._takes if take.start.key == request.key]
        elsewhere = [take for take in self._tape.takes.values() if take.start.key == request.key]
        advice = "Replay with on_miss='live' to run such calls."
        waiting = [take for take in equal if take in self._unused]
        if waiting and (hidden := self._hidden_difference(waiting[0], request)):
            nearest = waiting[0]
            reason = (
                f"The call {nearest.id} in {run} has the same arguments, but differs in {hidden}."
            )
            if hidden.startswith("self."):
                reason += f" To leave that out, use @wb.effect(ignore={hidden.split(', ')!r})."
        elif equal and not waiting:
            nearest, count = equal[-1], len(equal)
            times = {1: "once", 2: "twice"}.get(count, f"{count} times")
            used = {1: "its result was", 2: "both results were"}.get(count, f"all {count} were")
            reason = f"It was recorded {times} in {run}, and {used} used already."
        elif elsewhere:
            nearest = elsewhere[0]
            place = "in another effect" if equal else "outside the cell or span being replayed"
            reason = f"It was recorded in {run}, but {place}."
        elif nearest is None:
            reason = f"No call of its kind is in what is being replayed of {run}."
            if request.kind == "http":
                reason += " Models' requests are recorded after wb.instrument(), or with http=True."
        else:
            compared = (self._arguments(nearest), request.arguments)
            changes = difference.describe(*map(self._plan.ignored.removed_from, compared))
            reason = (
                f"The nearest call in {run} is {nearest.start.name!r} ({nearest.id}), which "
                + (f"differs in:\n{changes}" if changes else "has the same arguments.")
            )
            advice = f"To go live from there, replay with fork_at={nearest.id!r}."
        if self._has_retried:
            advice = "Replay with on_miss='live' as well, to go on from a call that was retried."
        message = f"No recorded result for {request.name!r}. {reason}\n{cure or advice}"
        return ReplayMiss(message, name=request.name, nearest=nearest.id if nearest else None)


def _holds_stand_in(arguments: Any) -> bool:
    return REDACTED.encode() in json.encode(arguments)


def _is_alike(take: RecordedCall, request: Lookup) -> bool:
    """A call of another model still stands in the same place."""
    start = take.start
    return start.kind == request.kind and (start.kind == "model" or start.name == request.name)


def _fits(recorded: Any, given: Any) -> bool:
    """Whether redaction could have made the one of the other."""
    if recorded == given or (recorded == REDACTED and given):
        return True
    if isinstance(recorded, str) and isinstance(given, str) and REDACTED in recorded:
        # A private key is the one secret with white space in it.
        gap = r"(?:\S+?|(?<=-----\n)[^-]+?)"
        return re.fullmatch(gap.join(map(re.escape, recorded.split(REDACTED))), given) is not None
    if isinstance(recorded, list) and isinstance(given, list):
        return len(recorded) == len(given) and all(map(_fits, recorded, given))
    if isinstance(recorded, dict) and isinstance(given, dict) and recorded.keys() == given.keys():
        return all(_fits(value, given[key]) for key, value in recorded.items())
    return False
