"""Invocations and conversations, as the routes give them."""

import json
from collections import defaultdict
from collections.abc import Iterator

from workbench.db.errors import ServerAwayError
from workbench.harness.contract.documents import Json
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.verdict import verdict_of
from workbench.harness.runtime.conductor import Conductor
from workbench.harness.web.index import DAMAGE


def account(conductor: Conductor, invocation: Invocation) -> Json:
    """It never has a withheld output. `run_id` is there if the store has that run."""
    record, decision = invocation.record, invocation.decision
    found = {
        "input": invocation.request["input"],
        "envelope": invocation.envelope,
        "verdict": verdict_of(invocation),
        "started_at": record.started_at,
        "run_id": record.run_id if _is_stored(conductor, record.run_id) else None,
        "waiting": invocation.waiting,
        "decision": decision and decision.model_dump(exclude_none=True),
        "approval": record.approval and record.approval.model_dump(exclude_none=True),
    }
    return {key: value for key, value in found.items() if value is not None}


def _is_stored(conductor: Conductor, run_id: str) -> bool:
    try:
        return conductor.journal.info(run_id) is not None
    except ServerAwayError:  # The record is in the site's folder, and only its trace is away.
        return False


def _turns(rows: list[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["started_at"]):
        if "conversation_id" in row and "parent_invocation_id" not in row:
            found[row["conversation_id"]].append(row)
    return found


def conversations(rows: list[Json]) -> list[Json]:
    """Latest first."""
    found = [
        {
            "conversation_id": conversation_id,
            "agent_id": turns[-1]["agent_id"],
            "title": turns[0].get("message_text") or turns[0]["statement"],
            "turns": len(turns),
            "started_at": turns[0]["started_at"],
            "last_completed_at": max(turn["completed_at"] for turn in turns),
            "last_status": turns[-1]["status"],
        }
        for conversation_id, turns in _turns(rows).items()
    ]
    return sorted(found, key=lambda each: each["last_completed_at"], reverse=True)


def conversation(conductor: Conductor, rows: list[Json], conversation_id: str) -> Json | None:
    own = [row for row in reversed(rows) if row.get("conversation_id") == conversation_id]
    if not (tops := _turns(own).get(conversation_id)):
        return None
    accounts, children, damaged = {}, defaultdict(list), []
    for row in own:
        name = row["invocation_id"]
        try:
            accounts[name] = account(conductor, conductor.get(name))
        except DAMAGE:
            damaged.append(name)
        else:
            children[row.get("parent_invocation_id")].append(accounts[name])
    ids = [row["invocation_id"] for row in tops if row["invocation_id"] in accounts]
    turns = [accounts[each] | {"children": children[each]} for each in ids]
    return {
        "conversation_id": conversation_id,
        "turns": turns,
        "inputs": {each: found["input"] for each, found in accounts.items()},
        "version_changes": list(_version_changes(turns)),
        "history": list(_history(turns)),
        "damaged": damaged,
    }


def _version_changes(turns: list[Json]) -> Iterator[Json]:
    versions: dict[str, str] = {}
    for turn in turns:
        for envelope in (each["envelope"] for each in (turn, *turn["children"])):
            agent_id, version = envelope["agent_id"], envelope["agent_version"]
            if (before := versions.get(agent_id, version)) != version:
                yield {
                    "invocation_id": envelope["invocation_id"],
                    "agent_id": agent_id,
                    "from_version": before,
                    "to_version": version,
                }
            versions[agent_id] = version


def _history(turns: list[Json]) -> Iterator[Json]:
    for turn in turns:
        envelope = turn["envelope"]
        # An approval runs the same message again, which the user did not say twice.
        if "approval" not in turn:
            whole = json.dumps(turn["input"], ensure_ascii=False)
            yield {"role": "user", "turn_text": _text(turn["input"], "message_text", whole)}
        statement = envelope["outcome"]["statement"]
        yield {
            "role": "agent",
            "turn_text": _text(envelope.get("payload", {}), "reply_text", statement),
            "turn_agent_id": envelope["agent_id"],
            "turn_agent_version": envelope["agent_version"],
            "turn_invocation_id": envelope["invocation_id"],
        }


def _text(document: Json, key: str, otherwise: str) -> str:
    return text if isinstance(text := document.get(key), str) else otherwise
