"""`workbench approve`."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.console import err, out
from workbench.cli.harness import shared
from workbench.cli.output import print_json
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.site.loading import Site


def approve(
    invocation_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without it, lists those that wait.")
    ] = None,
    deny: Annotated[bool, typer.Option("--deny", help="End it instead.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Kept with the decision.")] = "",
    as_json: shared.JsonOption = False,
    profile: shared.ProfileOption = None,
    acting_for_id: shared.ActingForIdOption = None,
    acting_for_name: shared.ActingForNameOption = None,
    store: StoreOption = None,
) -> None:
    """Resume a referred or suspended invocation, once, or deny it."""
    from workbench.harness.runtime.decisions import told
    from workbench.util.awaiting import run_sync

    site = shared.site_here(profile, acting_for_id, acting_for_name)
    if invocation_id is None:
        if deny:
            raise WorkbenchError("--deny needs the id of an invocation.")
        _list_waiting(site, as_json)
    elif deny:
        with shared.open_conductor(replace(site, agents=[]), store) as conductor:
            decision = run_sync(conductor.deny(invocation_id, reason=reason)).decision
        assert decision is not None
        print_json(decision.model_dump(exclude_none=True))
        err.print(shared.printable(f"It was {told(decision)}."))
    else:
        with shared.open_conductor(site, store) as conductor:
            resumed = run_sync(conductor.approve(invocation_id, reason=reason))
            earlier = conductor.get(invocation_id).envelope["policy_bundle_ref"]
            if earlier != site.profile.ref:
                note = f"It waited under {earlier}, and was resumed under {site.profile.ref}."
                err.print(shared.printable(note), style="yellow")
            shared.report(resumed, profile)


def _list_waiting(site: Site, as_json: bool) -> None:
    from workbench.harness.errors import brief
    from workbench.harness.records.store import RunStore

    waiting = [each for each in RunStore(site.runs_dir).all() if each.waiting]
    if as_json:
        print_json([{"request": each.request, "envelope": each.envelope} for each in waiting])
        return
    for each in waiting:
        envelope, given = each.envelope, json.dumps(each.request["input"], ensure_ascii=False)
        person = envelope["acting_for"]["name"]
        lines = [
            f"{each.id}  {envelope['agent_id']}  {each.status}, for {person}",
            f"  {' '.join(envelope['outcome']['statement'].split())}",
            f"  {brief(given)}",
        ]
        if (policy := envelope["policy_bundle_ref"]) != site.profile.ref:
            lines.append(f"  To resume it under {policy}, name that file with --profile.")
        out.print(shared.printable("\n".join(lines)))
    if not waiting:
        out.print("Nothing awaits a decision.")
