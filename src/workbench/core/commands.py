"""What the owner of a run does for each command of `workbench.views.protocol`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.core import (
    artifact_commands,
    execution,
    harness_commands,
    memory_commands,
    tool_commands,
    ui,
)
from workbench.core.resend_command import resend
from workbench.core.run import Run
from workbench.journal.commands import Order
from workbench.views import protocol

if TYPE_CHECKING:
    from workbench.core.workbench import Workbench


HANDLERS: dict[type, Callable[[Workbench, Run, Any], Coroutine[None, None, object]]] = {
    protocol.Resend: resend,
    protocol.CancelCommand: execution.cancel,
    protocol.Interact: ui.interact,
    protocol.Attend: ui.attend,
    protocol.SearchMemory: memory_commands.search,
    protocol.ExplainMemory: memory_commands.explain,
    protocol.ReadMemory: memory_commands.read,
    protocol.EditMemory: memory_commands.edit,
    protocol.ForgetMemory: memory_commands.forget,
    protocol.RevertArtifact: artifact_commands.revert,
    protocol.SearchArtifacts: artifact_commands.search,
    protocol.ListPendingTools: tool_commands.pending,
    protocol.DecideTool: tool_commands.decide,
    protocol.ReadReferral: harness_commands.referral,
    protocol.DecideReferral: harness_commands.decide,
}
"""Each runs on an event loop of its own. What it returns is shown, so it must be redacted."""


def perform(wb: Workbench, order: Order) -> object:
    command = msgspec.convert(order.command, protocol.Command)
    return asyncio.run(HANDLERS[type(command)](wb, Run(wb.journal, order.run), command))
