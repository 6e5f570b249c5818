"""`wb.ask`: a component as a question, whose answer is an effect."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from workbench.calls.call import Attributes, Call
from workbench.calls.recording import RecordingContext
from workbench.components.catalog import TakeoverDialogComponent
from workbench.components.drawing import drawing_of
from workbench.components.emitter import UIEmitter
from workbench.components.errors import NobodyToAskError, RefusedInputError
from workbench.components.responses import answering_paths, respond
from workbench.components.shown import Node, walk
from workbench.components.spec import UIComponentSpec
from workbench.components.surface import Live, Question, Surface, control_at
from workbench.events.event import AgentEvent

SEEN_WITHIN_SECONDS = 5.0
_WAKE_SECONDS = 0.2

Present = Callable[[Live], bool]
"""Shows the question. False if only a page might see it; raises if nobody can."""
Reply = dict[str, Any]


async def ask(
    surface: Surface,
    recording: RecordingContext,
    component: UIComponentSpec[Any] | str,
    timeout: float | None,
    present: Present,
) -> Any:
    if isinstance(component, str):
        component = TakeoverDialogComponent.model_validate({"message": component})
    call = _AskCall("ask", _checked(surface, component, timeout), recording=recording)
    await UIEmitter(surface.bus).init(component)
    live = surface.find(component.component_id)
    if live is None:
        raise NobodyToAskError("Nobody can answer: the workbench has closed.")
    question = live.question = Question()
    surface.note(live, "asked")
    outcome: dict[str, Any] = {"state": "cancelled"}
    try:
        reply = await call.arun(lambda: _wait(live, question, timeout, present))
        outcome = {"state": "answered", "path": reply.get("path"), "value": reply.get("value")}
        if "inputs" in reply:
            outcome["inputs"] = reply["inputs"]
    except (TimeoutError, NobodyToAskError) as error:
        outcome = {"state": "timed_out" if isinstance(error, TimeoutError) else "unattended"}
        raise
    finally:
        with surface.lock:
            live.question = None
            surface.note(live, "answered", **outcome)
    await _announce(surface, live, reply)
    return reply["answer"]


class _AskCall(Call):
    waits_for_person = True

    def describe_result(self, result: Reply) -> Attributes:
        return {"output": result["answer"]}

    def from_override(self, value: Any) -> Reply:
        return {"answer": value}


def _checked(surface: Surface, component: object, timeout: float | None) -> Node:
    if not isinstance(component, UIComponentSpec):
        raise TypeError(f"ask takes a component or text, not {type(component).__name__}")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout is a positive number of seconds, or None, not {timeout!r}")
    spec = component.to_event_data()
    if not answering_paths(drawing_of(spec, surface.registry()) or spec):
        raise ValueError(
            f"This {component.component_type} can't be answered: it needs a form, a dialog, "
            "a button or an input."
        )
    if (earlier := surface.find(component.component_id)) and earlier.question:
        raise ValueError("This component is already waiting for an answer.")
    return _without_identity(spec)


def _without_identity(spec: Node) -> Node:
    """Ids and times differ from run to run, so a replay must not match on them."""
    for _, node in walk(spec):
        for name in ("component_id", "created_at", "metadata"):
            node.pop(name, None)
    return spec


async def _wait(live: Live, question: Question, timeout: float | None, present: Present) -> Reply:
    in_notebook = present(live)
    # Only `asyncio.wait` waits for it, which never cancels it under the thread that answers.
    reply = asyncio.wrap_future(question.reply)
    left = timeout
    if not in_notebook:
        grace = min(SEEN_WITHIN_SECONDS, timeout or SEEN_WITHIN_SECONDS)
        await asyncio.wait([reply], timeout=grace)
        left = timeout and timeout - grace
        if not (question.seen or question.reply.done() or left == 0):
            raise NobodyToAskError(
                "Nobody can answer: this is no notebook, and no page shows the run. "
                "Open the run in `workbench serve` first, or replay a run that has the answer."
            )
    await _wait_awake(reply, left)
    if not question.reply.done():
        raise TimeoutError(f"Nobody answered within {timeout:g} s.")
    result = question.reply.result()
    if "ended" in result:
        raise NobodyToAskError(f"{result['ended']} before anybody answered.")
    return result


async def _wait_awake(reply: asyncio.Future[Reply], timeout: float | None) -> None:
    """ipykernel acts on an interrupt only when its event loop next wakes."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while not reply.done() and (left := deadline - time.monotonic()) > 0:
        await asyncio.wait([reply], timeout=min(left, _WAKE_SECONDS))


async def _announce(surface: Surface, live: Live, reply: Reply) -> None:
    """From the asker's own task, so that a replay puts the same event on the bus."""
    control = control_at(live.shown.node, reply["path"]) if "path" in reply else None
    # A replayed value that redaction altered may no longer fit.
    with suppress(RefusedInputError):
        if control:
            response = respond(control, reply["value"], surface.journal.redactor.text)
            await surface.bus.emit(AgentEvent(response.event_type, "user", data=response.data))
