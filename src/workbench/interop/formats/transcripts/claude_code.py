"""Claude Code: a session's JSON Lines, and what `--output-format stream-json` prints."""

import glob
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from workbench.calls.message_shapes import read_parts
from workbench.calls.messages import Message, MessagePart, ToolCallPart, ToolResultPart
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields, mapping
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import failed_results
from workbench.interop.formats.transcripts.claude_code_usage import Meter
from workbench.interop.formats.transcripts.conversation import Answer, Conversation, plain_text
from workbench.interop.formats.transcripts.threads import Thread, roots_of
from workbench.values.lenient import as_dict, as_list, as_text, first_text

_SIGNS = ("sessionId", "parentUuid", "leafUuid", "isSnapshotUpdate", "parent_tool_use_id")
_READ = ("user", "assistant", "result", "progress", "stream_event")
_ABOUT = ("cwd", "version", "gitBranch", "agentId")
_ARGUMENTS = "gen_ai.tool.call.arguments"
_NO_MODEL = "<synthetic>"


@dataclass(eq=False)
class _Chain(Thread):
    """The main agent's lines, or one sub-agent's."""

    is_side: bool = False
    session: str | None = None
    agent_id: str | None = None
    call_id: str | None = None
    prompt: str | None = None
    is_linked: bool = False
    """Whether its lines name their parents."""
    answer_id: Hashable = None
    before_prompt: dict[str | None, tuple[list[Fields], int]] = field(default_factory=dict)
    """By the message that a prompt follows, the history that it met."""
    preserved: list[Fields] = field(default_factory=list)
    """What a compaction keeps, after the summary that is yet to come."""
    meter: Meter = field(default_factory=Meter)


@dataclass(slots=True)
class _Line:
    chain: _Chain
    anchor: str | None
    """Its own uuid if it is a message, else that of the nearest above it."""
    history: list[Fields]
    before: int
    after: int


class ClaudeCode(Reader):
    name = "Claude Code sessions"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._has_begun = False
        self._chains: dict[Hashable, _Chain] = {}
        self._lines: dict[str, _Line] = {}
        self._requests: dict[str, _Chain] = {}
        self._call_of_agent: dict[str, str] = {}
        self._progress: dict[str, list[Fields]] = {}
        """By sub-agent, the copies of its lines that the main agent's file has."""
        self._shapes: dict[str | None, Fields] = {}
        """A request's system prompt and tools, by their hash and by the request's id."""

    def recognises(self, document: TraceDocument) -> bool:
        if not document.has("type") or document.has_any("payload", "role"):
            return False
        # Each release adds types of lines that are not messages.
        return (
            self._has_begun
            or document.has_any(*_SIGNS)
            or (document.has("message") and document.get("type") in ("user", "assistant"))
            or document.has("subtype", "session_id")
        )

    def add(self, document: TraceDocument) -> None:
        self._has_begun = True
        self._add(document.parsed())

    def _add(self, line: Fields) -> None:
        uuid, kind = first_text(line, "uuid"), line.get("type")
        match line:
            case {"type": "api-request-shape", "shapeHash": str(key), "shape": dict(shape)}:
                self._shapes[key] = {
                    spans.INSTRUCTIONS: spans.written_parts(read_parts(shape.get("system"))),
                    spans.TOOL_DEFINITIONS: as_list(shape.get("tools")),
                }
            case {"type": "api-request", "id": str(request), "shapeHash": str(key)}:
                self._shapes[request] = self._shapes.get(key, {})
        if uuid in self._lines or not (uuid or kind in _READ):
            return
        above = self._lines.get(first_text(line, "parentUuid", "logicalParentUuid") or "")
        chain, time = self._chain(line, above), read_time(line.get("timestamp"))
        conversation = chain.conversation
        anchor = above.anchor if above else first_text(line, "parentUuid")
        chain.is_linked |= above is not None
        if kind == "user":
            self._rewind(chain, line, anchor)
        before = len(conversation.history)
        if kind == "user":
            self._user(chain, line, time)
        elif kind == "assistant":
            before -= self._assistant(chain, line, time)
        else:
            self._other(chain, line, time)
        if uuid:
            is_anchor = kind in ("user", "assistant") or line.get("subtype") == "compact_boundary"
            history = conversation.history
            anchor = uuid if is_anchor else anchor
            self._lines[uuid] = _Line(chain, anchor, history, before, len(history))

    def _chain(self, line: Fields, above: _Line | None) -> _Chain:
        session = first_text(line, "sessionId", "session_id")
        call_id = first_text(line, "parent_tool_use_id")
        is_side = bool(line.get("isSidechain") or call_id)
        agent_id = first_text(line, "agentId") if is_side else None
        if above and (above.chain.is_side, above.chain.agent_id) == (is_side, agent_id):
            return above.chain
        # Early releases name no sub-agent, so only its first line tells it from the others.
        key = (session, is_side, is_side and (agent_id or call_id or first_text(line, "uuid")))
        if key not in self._chains:
            conversation = Conversation("sub-agent" if is_side else "claude-code", session)
            conversation.span.attributes |= spans.own_attributes("claude_code", line, *_ABOUT)
            self._chains[key] = _Chain(
                conversation, None, None, is_side, session, agent_id, call_id
            )
        return self._chains[key]

    def _rewind(self, chain: _Chain, line: Fields, anchor: str | None) -> None:
        """A second prompt after one message is an edit, and the model no longer sees the first."""
        content = as_dict(line.get("message")).get("content")
        blocks = content if isinstance(content, list) else []
        is_result = any(as_dict(block).get("type") == "tool_result" for block in blocks)
        if is_result or line.get("isMeta") or "parentUuid" not in line:
            return
        conversation = chain.conversation
        if chain.is_linked and (met := chain.before_prompt.get(anchor)):
            conversation.replace_history(met[0][: met[1]])
        chain.before_prompt[anchor] = conversation.history, len(conversation.history)

    def _user(self, chain: _Chain, line: Fields, time: int) -> None:
        conversation, message = chain.conversation, _message(line)
        parts = read_parts(message.get("content"))
        conversation.say(Message("user", parts), time, failed_results(message))
        if line.get("isCompactSummary"):
            conversation.replace_history(conversation.history[-1:] + chain.preserved)
            chain.preserved = []
        if chain.prompt is None:
            chain.prompt = plain_text(message.get("content"))
        if agent_id := first_text(as_dict(line.get("toolUseResult")), "agentId"):
            for part in parts:
                if isinstance(part, ToolResultPart) and part.id:
                    self._call_of_agent.setdefault(agent_id, part.id)

    def _assistant(self, chain: _Chain, line: Fields, time: int) -> bool:
        """Tells whether it goes on with an answer: each block of one has a line of its own."""
        conversation, message = chain.conversation, _message(line)
        model, request = first_text(message, "model"), first_text(line, "requestId")
        parts = read_parts(message.get("content"))
        if line.get("isApiErrorMessage") or (model == _NO_MODEL and line.get("error")):
            conversation.fail("API error", plain_text(message.get("content")), time)
            return False
        # A sub-agent that is a fork begins with copies of its parent's answers.
        is_copy = request is not None and self._requests.setdefault(request, chain) is not chain
        if model == _NO_MODEL or is_copy:
            conversation.say(Message("assistant", parts), time)
            return False
        answer_id = first_text(message, "id") or request
        answer = conversation.last if answer_id and answer_id == chain.answer_id else None
        goes_on, chain.answer_id = answer is not None, answer_id
        answer = answer or conversation.answer(model, "anthropic" if _is_claude(model) else None)
        answer.span.shared |= self._shapes.get(first_text(line, "requestRef"), {})
        new = [part for part in parts if not _has(answer, part)] if goes_on else parts
        reason = first_text(message, "stop_reason")
        conversation.extend(answer, Message("assistant", new, reason), time)
        is_printed = "session_id" in line and "sessionId" not in line
        chain.meter.add_answer(answer.span, message, is_printed=is_printed)
        return goes_on

    def _other(self, chain: _Chain, line: Fields, time: int) -> None:
        conversation = chain.conversation
        match line:
            case {"subtype": "compact_boundary"}:
                about = as_dict(line.get("compactMetadata") or line.get("compact_metadata"))
                chain.preserved = self._segment(as_dict(about.get("preservedSegment")))
                chain.meter.has_compacted |= conversation.last is not None
                conversation.replace_history([])
                conversation.note("compaction", time, about)
            case {"subtype": "api_error"}:
                about = spans.own_attributes("claude_code", line, "error", "retryAttempt")
                conversation.note("api_error", time, about)
            case {"attachment": {"type": "queued_command", "prompt": prompt}}:
                conversation.say(Message("user", read_parts(prompt)), time)
            case {"attachment": dict(), "rendered": list(reminders)}:
                parts = [p for each in reminders for p in read_parts(as_dict(each).get("content"))]
                conversation.say(Message("system", parts), time)
            case {"data": {"type": "agent_progress", "message": {"message": _} as inner} as data}:
                call_id = first_text(line, "parentToolUseID")
                if agent_id := first_text(data, "agentId") or call_id:
                    about = {"agentId": agent_id, "isSidechain": True, "sessionId": chain.session}
                    self._progress.setdefault(agent_id, []).append(inner | about)
                    if call_id:
                        self._call_of_agent.setdefault(agent_id, call_id)
            case {"type": "stream_event", "event": dict(event)}:
                chain.meter.add_event(event)
            case {"type": "result"}:
                chain.meter.add_result(line)
                totals = ("usage", "total_cost_usd", "duration_ms")
                conversation.span.attributes |= spans.own_attributes("claude_code", line, *totals)
                failure = as_text(line.get("result") or line.get("subtype"))
                conversation.span.error = failure if line.get("is_error") else None

    def _segment(self, segment: Fields) -> list[Fields]:
        head, tail = (self._lines.get(as_text(segment.get(k))) for k in ("headUuid", "tailUuid"))
        return tail.history[head.before : tail.after] if head and tail else []

    def finish(self) -> Iterator[SpanDraft]:
        if self._has_begun and self.neighbours.file:
            self._add_subagent_files(glob.escape(self.neighbours.file.name.split(".")[0]) or "_")
        whole = {chain.agent_id for chain in self._chains.values()}
        for agent_id, lines in list(self._progress.items()):
            for line in [] if agent_id in whole else list(lines):
                self._add(line)
        self._nest()
        calls: dict[str | None, list[SpanDraft]] = {}
        for chain in self._chains.values():
            calls.setdefault(chain.session, []).extend(chain.conversation.model_calls)
        nested = {chain.session for chain in self._chains.values() if chain.is_side}
        for chain in (each for each in self._chains.values() if not each.is_side):
            agent, session = chain.conversation.span, chain.session
            chain.meter.finish(agent, calls[session], has_sub_agents=session in nested)
        return roots_of(list(self._chains.values()))

    def _add_subagent_files(self, session: str) -> None:
        files = self.neighbours.find(f"{session}/subagents/**/agent-*.jsonl")
        for agent_id in self._call_of_agent:
            files += self.neighbours.find(f"agent-{glob.escape(agent_id)}.jsonl")
        for file in files:
            self.add_file(file)

    def _nest(self) -> None:
        """Below the call whose result names it, or else the first that has its prompt."""
        chains = list(self._chains.values())
        main = {chain.session: chain for chain in chains if not chain.is_side}
        calls = {i: (c, span) for c in chains for i, span in c.conversation.calls.items()}
        named = set(self._call_of_agent.values())
        by_prompt: dict[str, list[str]] = {}
        for call_id, (_, span) in calls.items():
            if prompt := first_text(as_dict(span.attributes[_ARGUMENTS]), "prompt"):
                by_prompt.setdefault(plain_text(prompt), []).append(call_id)
        for chain in (each for each in chains if each.is_side):
            alike = by_prompt.get(chain.prompt or "", [])
            # A call that was refused has the same prompt as its second try.
            alike.sort(key=lambda each: (each in named, calls[each][1].error is not None))
            told = chain.call_id or self._call_of_agent.get(chain.agent_id or "")
            if found := calls.get(told or (alike.pop(0) if alike else "")):
                chain.put_below(*found)
                kind = first_text(as_dict(found[1].attributes[_ARGUMENTS]), "subagent_type")
                chain.conversation.rename(kind or chain.conversation.span.name)
            elif parent := main.get(chain.session):
                chain.put_below(parent)


def _message(line: Fields) -> Fields:
    if "content" not in (message := mapping(line.get("message"), "message")):
        raise ValueError("its `message` has no `content`")
    return message


def _is_claude(model: str | None) -> bool:
    return (model or "").startswith("claude")


def _has(answer: Answer, part: MessagePart) -> bool:
    """Some releases repeat the earlier blocks on each line."""
    if isinstance(part, ToolCallPart) and part.id:
        return any(each.get("id") == part.id for each in answer.message["parts"])
    return any(each in answer.message["parts"] for each in spans.written_parts([part]))
