"""What a view may do about an invocation of the harness that waits for a decision."""

from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct

from workbench.harness.errors import HarnessError
from workbench.views.commands import BaseCommand, CommandContext, handlers

if TYPE_CHECKING:
    from workbench.harness.runtime.conductor import Conductor


class ReadReferral(BaseCommand, tag="harness.referral"):
    """Gives a `Referral`, or None if no open conductor holds the invocation."""

    needs_owner: ClassVar[bool] = False

    invocation: str


class Referral(Struct):
    decider: str
    """In whose name a decision would be kept."""
    decided: str | None = None
    resumed_run: str | None = None


class DecideReferral(BaseCommand, tag="harness.decide"):
    needs_owner: ClassVar[bool] = False

    invocation: str
    approve: bool
    reason: str


def _conductor_of(context: CommandContext, invocation_id: str) -> "Conductor | None":
    """Of those that hold it, the newest with the profile that referred it, else the newest."""
    from workbench.harness.contract.ids import is_id
    from workbench.harness.runtime.conductor import open_conductors

    newest = None
    for conductor in reversed(open_conductors(context.journal)):
        held = is_id(invocation_id) and conductor.store.has(invocation_id)
        # A run can speak only for the invocation that it is the run of.
        if held and (invocation := conductor.get(invocation_id)).run_id == context.run_id:
            if invocation.envelope["policy_digest"] == conductor.site.profile.digest:
                return conductor
            newest = newest or conductor
    return newest


@handlers.register(ReadReferral)
async def referral(context: CommandContext, command: ReadReferral) -> Referral | None:
    from workbench.harness.records.record import ENVELOPE
    from workbench.harness.runtime.decisions import told

    if (conductor := _conductor_of(context, command.invocation)) is None:
        return None
    redact = context.journal.redactor.text
    found = Referral(decider=redact(conductor.site.principal.name))
    if decision := conductor.get(command.invocation).decision:
        found.decided = redact(f"This was {told(decision)}. {decision.reason}").strip()
        resumed = decision.resumed_as
        if resumed and (conductor.store.folder / resumed / ENVELOPE).exists():
            run_id = conductor.get(resumed).run_id
            found.resumed_run = run_id if context.journal.info(run_id) else None
    return found


@handlers.register(DecideReferral)
async def decide(context: CommandContext, command: DecideReferral) -> None:
    if (conductor := _conductor_of(context, command.invocation)) is None:
        raise HarnessError(
            "Its conductor has closed. Decide with `workbench approve`, in its site."
        )
    act = conductor.approve if command.approve else conductor.deny
    await act(command.invocation, reason=command.reason)
