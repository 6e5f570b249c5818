"""`workbench agents`."""

from rich.table import Table
from rich.text import Text

from workbench.cli.console import out
from workbench.cli.harness.shared import JsonOption, printable
from workbench.cli.output import print_json


def agents(as_json: JsonOption = False) -> None:
    """List the agents of the site in this folder, and those that can't be used."""
    from workbench.harness.runtime.conductor import Conductor
    from workbench.util.awaiting import run_sync

    with Conductor(write_crate=False) as conductor:
        found = run_sync(conductor.agents())
    if as_json:
        print_json(found)
        return
    table = Table(box=None, pad_edge=False)
    for heading in ("Agent", "Version", "Mode", "Action", "Accepts", "Gives"):
        table.add_column(heading, overflow="fold", no_wrap=heading == "Agent")
    for spec in found["agents"]:
        cells = [spec[key] for key in ("agent_id", "version", "grounding_mode", "action_class")]
        cells += [", ".join(spec["accepts"]), spec["payload"] or ""]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    out.print(table if found["agents"] else "No agent is available.")
    profile = conductor.site.profile
    for spec in found["agents"]:
        if profile.rules.agents.get(spec["agent_id"]) != spec["action_class"]:
            entry = f"`{spec['agent_id']}: {spec['action_class']}`"
            refusal = f"not admitted: {spec['agent_id']}: {profile.ref} lacks {entry} under agents"
            out.print(printable(refusal), style="yellow")
    for state in ("unavailable", "incompatible"):
        for name, reason in found[state].items():
            out.print(printable(f"{state}: {name}: {reason}"), style="yellow")
