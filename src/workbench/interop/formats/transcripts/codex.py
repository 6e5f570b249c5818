"""Codex: the rollout files of `~/.codex/sessions`."""

import glob
import re
from collections.abc import Iterator
from typing import Any

from workbench.calls.message_shapes import read_parts
from workbench.calls.messages import Message
from workbench.calls.usage import Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import Chat, read_item
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.interop.formats.transcripts.threads import Thread, roots_of
from workbench.values.lenient import as_dict, as_list, as_text, decoded, first_text

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_ABOUT = ("id", "cwd", "cli_version", "originator", "git", "forked_from_id")
_ITEM_ENDINGS = ("message", "reasoning", "_call", "_output", "compaction", "compaction_summary")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
# What Codex itself says in the user's name.
_CONTEXT = re.compile(r"\s*(?:<[a-z_ ]+>|# AGENTS\.md)")


class Codex(Reader):
    name = "Codex rollouts"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._rollouts: list[_Rollout] = []

    def recognises(self, document: TraceDocument) -> bool:
        if document.has("type", "payload"):
            return bool(self._rollouts) or document.get("type") in _LINES
        # The first releases wrote a header, and then bare items.
        if self._rollouts and document.has_any("record_type", "type"):
            return True
        return document.has("id", "timestamp", "instructions") and not document.has("kind")

    def add(self, document: TraceDocument) -> None:
        line = document.parsed()
        if "payload" not in line:
            kind = "response_item" if line.keys() & {"type", "record_type"} else "session_meta"
            line = {"type": kind, "payload": line}
        kind, time = as_text(line.get("type")), read_time(line.get("timestamp"))
        payload = mapping(line["payload"], "payload") if kind in _LINES else line["payload"]
        current = self._rollouts[-1] if self._rollouts else None
        if kind == "session_meta" and current and as_text(payload.get("id")) in current.lineage:
            # A fork begins with a copy of the rollout that it came from.
            current.lineage.add(as_text(payload.get("forked_from_id")) or current.id)
        elif kind == "session_meta" or current is None:
            self._rollouts.append(_Rollout(payload if kind == "session_meta" else {}))
        self._rollouts[-1].add(kind, as_dict(payload), time, line.get("ordinal"))

    def finish(self) -> Iterator[SpanDraft]:
        # The list grows meanwhile, by the sub-agents' own files.
        for rollout in self._rollouts:
            known = {each.id for each in self._rollouts} if rollout.spawned else set()
            for thread_id in [each for each in rollout.spawned if each not in known]:
                for file in self.neighbours.find(f"rollout-*{glob.escape(thread_id)}.jsonl*")[:1]:
                    self.add_file(file)
        by_id = {rollout.id: rollout for rollout in self._rollouts}
        for rollout in self._rollouts:
            rollout.end_turn()
            if rollout.parent_id and (parent := by_id.get(rollout.parent_id)):
                call_id = parent.spawned.get(rollout.id) or parent.spawned.get(rollout.path, "")
                rollout.thread.put_below(parent.thread, parent.conversation.calls.get(call_id))
        return roots_of([rollout.thread for rollout in self._rollouts])


class _Rollout:
    def __init__(self, meta: Fields) -> None:
        spawn = as_dict(as_dict(as_dict(meta.get("source")).get("subagent")).get("thread_spawn"))
        about = meta | {key: value for key, value in spawn.items() if value}
        self.id, self.path = as_text(meta.get("id")), as_text(about.get("agent_path"))
        self.parent_id = first_text(about, "parent_thread_id")
        self.lineage = {self.id, first_text(meta, "forked_from_id") or self.id}
        self.spawned: dict[str, str] = {}
        """By a sub-agent's id or path, the id of the call that began it."""
        name = first_text(about, "agent_role", "agent_nickname") or "codex"
        session = first_text(meta, "session_id") or self.parent_id or self.id or None
        self.conversation = Conversation(name, session)
        self.conversation.span.attributes |= spans.own_attributes("codex", meta, *_ABOUT)
        self.conversation.instruct(first_text(as_dict(meta.get("base_instructions")), "text"))
        self.thread = Thread(self.conversation)
        self._instructions = self.conversation.history.copy()
        self._chat = Chat(self.conversation)
        self._chat.provider = first_text(meta, "model_provider")
        self._own_from = meta.get("subagent_history_start_ordinal")
        self._totals: Usage | None = None
        self._early: tuple[Usage, int] | None = None
        """Some releases tell an answer's tokens before its items."""
        self._may_meter = False

    def add(self, kind: str, payload: Fields, time: int, ordinal: Any) -> None:
        are_numbers = isinstance(ordinal, int) and isinstance(self._own_from, int)
        if are_numbers and ordinal < self._own_from:
            # Its parent's history.
            if kind == "response_item" and (item := _item(payload)):
                self.conversation.say(read_item(item)[0])
        elif kind == "response_item":
            self._add_item(payload, time)
        elif kind == "turn_context":
            self._chat.model = first_text(payload, "model") or self._chat.model
        elif kind == "compacted":
            self._compact(payload, time)
        elif kind == "event_msg":
            self._add_event(payload, time)
        elif kind == "inter_agent_communication":
            self._add_item(payload | {"type": "agent_message"}, time)

    def _add_item(self, payload: Fields, time: int) -> None:
        if (item := _item(payload)) is None:
            return
        if item.get("role") in ("user", "developer", "system"):
            self.end_turn()
        was_open = self._chat.open
        if answer := self._chat.add(item, time):
            self._may_meter = True
            if self._early and answer is not was_open:
                spans.meter(answer.span, self._early[0])
                answer.span.end, self._early = self._early[1], None
        elif call_id := first_text(item, "call_id"):
            output = decoded(item.get("output"))
            self._judge(call_id, _told_by_output(output))
            call = self.conversation.calls.get(call_id)
            began = first_text(as_dict(output), "agent_id", "task_name")
            if began and call and call.name == "spawn_agent":
                self.spawned[began] = call_id

    def _add_event(self, event: Fields, time: int) -> None:
        conversation = self.conversation
        match event:
            case {"type": "token_count"}:
                self._meter(event, time)
            case {"type": "error"} | {"type": "task_complete", "error": dict()}:
                error = as_dict(event.get("error")) or event
                conversation.fail("error", as_text(error.get("message")), time)
            case {"type": "turn_aborted"}:
                conversation.note("turn_aborted", time, {"reason": event.get("reason")})
            case {"type": "thread_rolled_back", "num_turns": int(turns)} if turns > 0:
                starts = [at for at, each in enumerate(conversation.history) if _is_prompt(each)]
                if starts:
                    conversation.replace_history(conversation.history[: starts[-turns:][0]])
                conversation.note("rollback", time, {"turns": turns})
            case {"type": "item_completed", "item": {"id": str(call_id)} as item}:
                self._judge(call_id, item)
            case {"new_thread_id": str(began), "call_id": str(call_id)}:
                self.spawned[began] = call_id
            case {"agent_thread_id": str(began), "event_id": str(call_id)}:
                self.spawned.setdefault(began, call_id)
            case {"type": str(kind), "call_id": str(call_id)} if kind.endswith(
                ("_end", "_response")
            ):
                self._judge(call_id, event)

    def _judge(self, call_id: str, told: Fields) -> None:
        """Marks the call as failed if that is what an event or its output tells."""
        if (call := self.conversation.calls.get(call_id)) is None or call.error is not None:
            return
        code, result = (
            as_text(told.get("exit_code")).removesuffix(".0"),
            as_dict(told.get("result")),
        )
        said = first_text(told, "stderr", "aggregated_output") or ""
        if code not in ("", "0"):
            call.error = f"Exit code {code}\n{said[-500:]}".strip()
        elif "Err" in result or as_dict(result.get("Ok")).get("isError"):
            call.error = as_text(result.get("Err") or as_dict(result["Ok"]).get("content"))[:500]
        elif told.get("success") is False or told.get("status") == "failed":
            call.error = said[-500:] or as_text(told.get("error"))[:500]

    def _meter(self, event: Fields, time: int) -> None:
        """The event comes again with each change of a rate limit, with the same totals."""
        info = as_dict(event.get("info"))
        usage = _usage(as_dict(info.get("last_token_usage")) or event)
        if "total_token_usage" in info:
            before, totals = self._totals, _usage(as_dict(info["total_token_usage"]))
            self._totals = totals
            is_inherited = before is None and totals != usage and self.conversation.last is None
            if totals == before or is_inherited:
                return
            if "last_token_usage" not in info:
                usage = _less(totals, before or Usage())
        if not usage.attributes():
            return
        last = self.conversation.last
        if self._may_meter and last and not last.is_metered:
            spans.meter(last.span, usage)
        else:
            self.end_turn()
            self._early = usage, time
        self._chat.open = None

    def end_turn(self) -> None:
        """Tokens that no item followed are those of a call whose answer the file lacks."""
        if self._early:
            answer = self.conversation.answer(self._chat.model, self._chat.provider)
            self.conversation.history.pop()
            spans.meter(answer.span, self._early[0])
            answer.span.end = self._early[1]
        self._early, self._may_meter, self._chat.open = None, False, None

    def _compact(self, payload: Fields, time: int) -> None:
        self.end_turn()
        conversation, items = self.conversation, payload.get("replacement_history")
        prompts = [] if items else list(filter(_is_prompt, conversation.history))
        conversation.replace_history(self._instructions + prompts)
        conversation.note("compaction", time, {})
        if not items:
            conversation.say(Message("user", read_parts(payload.get("message"))), time)
        for item in filter(None, map(_item, objects(items, "replacement_history"))):
            conversation.say(read_item(item)[0], time)


def _item(payload: Fields) -> Fields | None:
    """None for what the model never sees, such as a snapshot of the repository."""
    kind = first_text(payload, "type") or ""
    if kind == "agent_message":
        return {"role": "user", "content": payload.get("content")}
    return payload if kind.endswith(_ITEM_ENDINGS) else None


def _is_prompt(message: Fields) -> bool:
    is_context = _CONTEXT.match(as_text(as_dict((message["parts"] or [{}])[-1]).get("content")))
    return message["role"] == "user" and not is_context


def _told_by_output(output: Any) -> Fields:
    """The exit code is in the output's metadata, or in the lines above the command's own."""
    if isinstance(output, dict):
        about = as_dict(output.get("metadata"))
        return {"exit_code": about.get("exit_code"), "stderr": output.get("output")}
    opening = next(iter(as_list(output)), None)
    head, mark, said = as_text(as_dict(opening).get("text", opening)).partition("\nOutput:")
    found = _EXIT_CODE.search(head) if mark else _EXIT_CODE.match(head)
    return {"exit_code": found[1], "stderr": said.strip()} if found else {}


def _usage(counts: Fields) -> Usage:
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    sent, received, read, written = (spans.count(counts, name) for name in names)
    return Usage(sent, received, read, written)


def _less(totals: Usage, before: Usage) -> Usage:
    if totals.input_tokens < before.input_tokens:
        return totals
    names = Usage.__struct_fields__[:4]
    return Usage.of_amounts({n: max(getattr(totals, n) - getattr(before, n), 0) for n in names})
