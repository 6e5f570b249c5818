"""What replayed code does to the world outside any effect: requests, connections and programs."""

from __future__ import annotations

import functools
import http.client
import os
import socket
import subprocess
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult

from opentelemetry.context import get_value

from workbench.calls.recording import session_here
from workbench.integrations.base import integrations
from workbench.integrations.http.request import sending
from workbench.integrations.http.standard import put_request
from workbench.journal.context import EFFECT_KEY
from workbench.replay.errors import ReplayMiss
from workbench.replay.report import ActionKind, OutsideAction
from workbench.util.callers import Callers, callers
from workbench.util.patching import guarded, patch

if TYPE_CHECKING:
    from workbench.replay.replayer import Replayer

_OWN = tuple(
    f"workbench.{name}"
    for name in ("journal", "db", "interop.forwarding", "notebook", "server", "widgets", "memory")
)
_SANDBOXES = tuple(f"workbench.{name}" for name in ("sandbox", "toolbox", "execution", "harness"))
_HOUSEKEEPERS = ("tiktoken", "huggingface_hub", "opentelemetry.exporter", "opentelemetry.sdk")
_MOST_LISTED = 1000


class Outside:
    def __init__(self, replayer: Replayer) -> None:
        _install()
        self._replayer = replayer
        self.actions: dict[OutsideAction, None] = {}

    def note(self, kind: ActionKind, target: str, by: str | None = None) -> None:
        if not _is_in_effect() and not _is_ours(who := callers()):
            self._list(kind, target, by or _library_among(who))

    def write(self, target: str, url: SplitResult) -> None:
        """Raises a miss, unless the request may go out."""
        if _is_in_effect() or _is_ours(who := callers()):
            return
        replayer, sandbox = self._replayer, who.among(_SANDBOXES)
        if sandbox or self.lets_out(url, who):
            self._list("write", target, sandbox and "workbench")
            return
        miss = ReplayMiss(
            f"No recorded result for {target!r}. It may change something, so it was not sent.\n"
            f"Replay with allow_hosts=[{url.hostname!r}] to send it. To have it served, record "
            "with http=True, or put @wb.effect on the function that sends it.",
            name=target,
        )
        replayer.refuse(miss)
        raise miss

    def lets_out(self, url: SplitResult, who: Callers | None = None) -> bool:
        plan = self._replayer.plan
        is_of_tool = not (who or callers()).functions.isdisjoint(self._replayer.unserved_tools)
        is_live = self._replayer.runs_new_calls and not plan.tools.never_runs
        return url in plan.hosts or (self._replayer.is_sound and (is_of_tool or is_live))

    def _list(self, kind: ActionKind, target: str, by: str | None) -> None:
        with self._replayer.lock:
            if len(self.actions) < _MOST_LISTED:
                shown = self._replayer.journal.redactor.text(target)
                self.actions[OutsideAction(kind, shown, by)] = None


def _is_in_effect() -> bool:
    """It then runs live, and is in the report as that."""
    effect: Any = get_value(EFFECT_KEY)
    return effect is not None and not effect.has_ended


def _is_ours(who: Callers) -> bool:
    return who.is_importing or who.among(_OWN) is not None


def _library_among(who: Callers) -> str | None:
    """A framework's own errands say nothing of what the agent did."""
    frameworks = [each.module for each in integrations.values() if each.is_framework_of_agents]
    return "workbench" if who.among(_SANDBOXES) else who.among((*frameworks, *_HOUSEKEEPERS))


@functools.cache
def _install() -> None:
    patch(http.client.HTTPConnection, "putrequest", put_request)
    for name in ("connect", "connect_ex"):
        patch(socket.socket, name, functools.partial(_noting, _connection))
    patch(subprocess.Popen, "__init__", functools.partial(_noting, _process))
    patch(os, "system", functools.partial(_noting, _shell_command))


def _noting(describe: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    if sending.get() is None and (session := session_here()) and session.replayer:
        guarded(lambda: session.replayer.outside.note(*describe(*args, **options)))()
    return function(*args, **options)


def _connection(_: socket.socket, address: Any) -> tuple[ActionKind, str]:
    is_pair = isinstance(address, tuple)
    return "connection", f"{address[0]}:{address[1]}" if is_pair else os.fsdecode(address)


def _process(_: object, args: Any, *rest: Any, **options: Any) -> tuple[ActionKind, str]:
    return _shell_command(args[0] if isinstance(args, list | tuple) else args)


def _shell_command(command: Any) -> tuple[ActionKind, str]:
    """Only the program, since its arguments may hold anything."""
    words = (word for word in os.fsdecode(command).split() if "=" not in word)
    return "subprocess", PurePath(next(words, "")).name
