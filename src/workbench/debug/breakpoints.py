"""Where calls stop, and the calls that are stopped, in this process."""

import math
import re
import secrets
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Self, get_args

from workbench.calls.call import Call
from workbench.calls.recording import OpenSession, RecordingContext
from workbench.debug.pause import On, Pause, kind_of, name_of
from workbench.replay.effect import Effect
from workbench.replay.tape import RecordedCall

Names = str | Collection[str]

active: list["Breakpoint"] = []
pauses: dict[Pause, RecordingContext] = {}
aborted: dict[object, str] = {}
"""Why, by trace, recording and cell. An agent may hand the error to the model, and go on."""


class Breakpoint:
    """It holds until it is removed, or until its `with` block ends."""

    def __init__(
        self,
        recording: RecordingContext,
        tool: Names | None = None,
        model: Names | None = None,
        on: On = "call",
        when: Callable[[Pause], object] | None = None,
        handler: Callable[[Pause], object] | None = None,
        timeout: float | None = None,
        *,
        once: bool = False,
    ) -> None:
        if on not in get_args(On):
            raise ValueError(f"on is one of {', '.join(get_args(On))}; not {on!r}")
        for name, function in (("when", when), ("handler", handler)):
            if not (function is None or callable(function)):
                raise TypeError(f"{name} is a function of the pause, not {function!r}")
        if timeout is not None and not 0 < timeout < math.inf:
            raise ValueError(f"timeout is a positive number of seconds, or None, not {timeout!r}")
        self.id, self.recording, self.once = secrets.token_hex(8), recording, once
        self.on, self.when, self.handler, self.timeout = on, when, handler, timeout
        self.tool, self.model, self.is_listed = tool, model, True
        self.is_for_all = False
        """Whether it also holds for the calls that other workbenches record."""
        self.is_wanted: Callable[[], bool] = lambda: True
        """Asked at each call that it names. Once it is false, it is removed."""
        self.ends_at: Callable[[Pause], bool] = lambda _: False
        """It is removed once such a pause is decided, and stops the calls that come meanwhile."""
        self.present: Callable[[], bool] = lambda: recording.in_notebook
        """Shows a pause to a person, and tells whether it could."""
        everything = "*" if tool is None and model is None else None
        self._patterns = {
            "tool": _pattern("tool", everything or tool),
            "model": _pattern("model", everything or model),
        }
        active.append(self)

    def holds_for(self, call: Call) -> bool:
        pattern = self._patterns.get(kind_of(call) or "")
        if not (pattern and (pattern.fullmatch(name_of(call)) or _is_method(pattern, call))):
            return False
        if self.recording.journal.closed or not self.is_wanted():
            self.remove()
            return False
        return self.is_for_all or call.recording in (None, self.recording)

    def recording_of(self, call: Call) -> RecordingContext:
        """The one that shows the pause."""
        own = call.session.recording if self.is_for_all and call.session else None
        return own or self.recording

    def remove(self) -> bool:
        """Calls that it has paused stay so. Returns whether it was still set."""
        with suppress(ValueError):
            active.remove(self)
            return True
        return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def __str__(self) -> str:
        named = [
            f"{k} {v if isinstance(v, str) else ', '.join(v)}"
            for k, v in (("tool", self.tool), ("model", self.model))
            if v
        ]
        what = " or ".join(named) or ("the next call" if self.once else "any call")
        return what + f" on {self.on}" * (self.on != "call") + ", if…" * bool(self.when)

    def __repr__(self) -> str:
        return f"<Breakpoint at {self}>"


def at_fork(session: OpenSession) -> Breakpoint:
    """Holds each call of a replay that would run live, until one from the fork on is decided."""
    replayer = session.replayer
    plan = replayer.plan

    def recorded(pause: Pause) -> RecordedCall | None:
        effect = pause.call.observer(Effect)
        return effect.verdict.take if effect else None

    def is_due(pause: Pause) -> bool:
        own, take = pause.call.session, recorded(pause)
        # An agent that the fork is inside of does nothing but make calls.
        is_frame = pause.call.span_kind == "agent" and take in plan.entered and not is_last(pause)
        return own is not None and own.replayer is replayer and not is_frame

    def is_last(pause: Pause) -> bool:
        if take := recorded(pause):
            return take.start.seq >= (plan.fork_seq or 0)
        return bool(replayer.runs_new_calls or not plan.tools.runs(pause.call.name))

    stop = Breakpoint(session.recording, when=is_due)
    stop.ends_at, stop.is_for_all = is_last, True
    stop.is_wanted, stop.is_listed = lambda: not session.log.finished, False
    return stop


def _is_method(pattern: re.Pattern[str], call: Call) -> bool:
    """Its span, which is what a person sees, has the name of its class too."""
    return "." in call.name and call.kind == "function" and bool(pattern.fullmatch(call.name))


def _pattern(what: str, names: Names | None) -> re.Pattern[str] | None:
    if names is None:
        return None
    listed = [names] if isinstance(names, str) or not isinstance(names, Collection) else names
    if not (listed and all(isinstance(name, str) and name for name in listed)):
        raise TypeError(f"{what} is a name, which may hold *, or a list of names; not {names!r}")
    return re.compile("|".join(re.escape(name).replace(r"\*", ".*") for name in listed), re.DOTALL)


def pauses_of(recording: RecordingContext) -> list[Pause]:
    held = pauses.copy().items()
    return [pause for pause, own in held if own is recording and not pause.decision.done()]
