"""A person's one decision on a referred or suspended invocation."""

import logging
from typing import Literal

from workbench.db.errors import StoreError
from workbench.harness.contract.documents import WAITING, Principal
from workbench.harness.contract.ids import new_id, now
from workbench.harness.errors import CallerError, brief
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import Decision
from workbench.harness.records.store import RunStore
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import new_note
from workbench.journal.journal import Journal

logger = logging.getLogger(__name__)

_MOST_REASON = 10_000


def undecided(invocation: Invocation) -> None:
    if invocation.status not in WAITING:
        raise CallerError(f"Invocation {invocation.id} {invocation.status}, so it awaits nobody.")
    if earlier := invocation.decision:
        raise CallerError(f"Invocation {invocation.id} was already {told(earlier)}.")


def told(decision: Decision) -> str:
    when = decision.decided_at[:19].replace("T", " ")
    return f"{decision.decision} by {decision.decided_by['name']} at {when} UTC"


def decide(
    store: RunStore,
    journal: Journal,
    invocation: Invocation,
    what: Literal["approved", "denied"],
    by: Principal,
    reason: str,
) -> Decision:
    """Of several who decide at once, in any process, all but one get a `CallerError`."""
    undecided(invocation)
    if len(reason) > _MOST_REASON:
        raise CallerError(f"A reason has at most {_MOST_REASON:,} characters.")
    decision = Decision(
        invocation_id=invocation.id,
        decision=what,
        decided_by=by.to_json(),
        decided_at=now(),
        reason=brief(reason, _MOST_REASON),
        resumed_as=new_id() if what == "approved" else None,
    )
    if not store.decide(decision):
        raise CallerError(f"Invocation {invocation.id} was already decided, a moment ago.")
    try:
        if journal.info(invocation.run_id):
            note = new_note(f"This was {told(decision)}. {decision.reason}", None, "human")
            AnnotationStore(journal).add(invocation.run_id, note)
    except StoreError as error:
        logger.warning("The decision is stored, but its note in the journal is not. %s", error)
    return decision
