"""The calls of a run that a fork can make afresh."""

from collections.abc import Collection
from dataclasses import dataclass

from workbench.replay.allowed import ServeExcept, ToolPolicy, Tools
from workbench.replay.tape import RecordedCall, Tape
from workbench.replay.unserved import find_unserved


@dataclass(frozen=True)
class Suspect:
    span_id: str
    name: str
    probability: float = 0.0
    """That it decided the failure."""


def tools_of_forks(tools: Tools, tape: Tape) -> Tools:
    """In a replay, a tool that is let run does so before the fork too, which would undo it."""
    ToolPolicy(tools)
    if tools == "run":
        return [each.name for each in find_unserved(tape) if each.is_tool]
    return tools if tools is None or tools == "serve" else ServeExcept(tools)


def find_suspects(tape: Tape, served: Collection[str | None], tools: Tools) -> list[Suspect]:
    """Of the calls that the task was served. One that holds others is made again with each."""
    policy = ToolPolicy(tools)

    def is_suspect(take: RecordedCall) -> bool:
        around = list(take.lineage())
        if take.id not in tape.spans or take.reads_state or around[-1].id not in served:
            return False
        if take.is_traffic and (take.parent or policy.never_runs):
            return False
        return not any(each.tool and policy.forbids(each.tool) for each in around)

    found = dict.fromkeys(filter(is_suspect, tape.takes.values()))
    return [
        Suspect(take.id, tape.spans[take.id].name)
        for take in found
        if not any(inner in found for inner in take.nested)
    ]
