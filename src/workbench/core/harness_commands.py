"""What a view may do about an invocation of the harness that waits for a decision."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.harness.errors import HarnessError
from workbench.views import protocol

if TYPE_CHECKING:
    from workbench.core.run import Run
    from workbench.harness.conducting.conductor import Conductor, HasJournal


def _conductor_of(wb: HasJournal, run: Run, invocation_id: str) -> Conductor | None:
    """Of those that hold it, the newest with the profile that referred it, else the newest."""
    from workbench.harness.conducting.conductor import open_conductors
    from workbench.harness.contract.ids import is_id

    newest = None
    for conductor in reversed(open_conductors(wb.journal)):
        held = is_id(invocation_id) and conductor.store.has(invocation_id)
        # A run can speak only for the invocation that it is the run of.
        if held and (invocation := conductor.get(invocation_id)).run_id == run.id:
            if invocation.envelope["policy_digest"] == conductor.site.profile.digest:
                return conductor
            newest = newest or conductor
    return newest


async def referral(
    wb: HasJournal, run: Run, command: protocol.ReadReferral
) -> protocol.Referral | None:
    from workbench.harness.conducting.decisions import told
    from workbench.harness.records.record import ENVELOPE

    if (conductor := _conductor_of(wb, run, command.invocation)) is None:
        return None
    redact = wb.journal.redactor.text
    found = protocol.Referral(decider=redact(conductor.site.principal.name))
    if decision := conductor.get(command.invocation).decision:
        found.decided = redact(f"This was {told(decision)}. {decision.reason}").strip()
        resumed = decision.resumed_as
        if resumed and (conductor.store.folder / resumed / ENVELOPE).exists():
            run_id = conductor.get(resumed).run_id
            found.resumed_run = run_id if wb.journal.info(run_id) else None
    return found


async def decide(wb: HasJournal, run: Run, command: protocol.DecideReferral) -> None:
    if (conductor := _conductor_of(wb, run, command.invocation)) is None:
        raise HarnessError(
            "Its conductor has closed. Decide with `workbench approve`, in its site."
        )
    act = conductor.approve if command.approve else conductor.deny
    await act(command.invocation, reason=command.reason)
