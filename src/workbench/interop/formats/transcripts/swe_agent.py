"""SWE-agent's `.traj` files.

`trajectory` has the steps, and `history` the messages that they became. An action that the model
wrote as text is read as a tool call, and the observation that follows as its result.
"""

from workbench.calls.message_shapes import read_message, read_parts
from workbench.calls.messages import Message, MessagePart, ToolCallPart, ToolResultPart
from workbench.calls.usage import Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.values.lenient import as_dict, as_list, as_text, decoded, first_amount, first_text

_ABOUT = ("exit_status", "submission", "model_stats", "swe_agent_version")
# How SWE-agent's own last step begins, when it gives up.
_GIVING_UP = ("Exit due to", "Exit forfeit")


class SweAgent(Reader):
    name = "SWE-agent trajectories"

    def recognises(self, document: TraceDocument) -> bool:
        if document.has("attempts"):
            return b'"trajectory"' in bytes(document.fields["attempts"])
        has_steps = document.has("trajectory") and document.has_any(
            "environment", "history", "info"
        )
        return has_steps and (
            document.has("history") or b'"observation"' in bytes(document.fields["trajectory"])
        )

    def add(self, document: TraceDocument) -> None:
        fields = document.parsed()
        for attempt in objects(fields.get("attempts"), "attempts") or [fields]:
            self.roots.append(_Attempt(attempt).read())


class _Attempt:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._conversation = Conversation("swe-agent")
        self._history = objects(fields.get("history"), "history")
        self._stored: list[Fields | None] = []
        """What became of each entry of the history that has been read."""
        agent = as_dict(as_dict(decoded(fields.get("replay_config"))).get("agent"))
        self._model = first_text(as_dict(agent.get("model")), "name")

    def read(self) -> SpanDraft:
        conversation, info = self._conversation, mapping(self._fields.get("info"), "info")
        steps = objects(self._fields.get("trajectory"), "trajectory")
        steps = steps or [e | {"response": _text(e)} for e in self._history if _is_answer(e)]
        for number, step in enumerate(steps, 1):
            with located(f"step {number}"):
                self._add_step(step)
        while self._next:
            self._pass_on()
        stats = as_dict(info.get("model_stats"))
        usage = Usage(spans.count(stats, "tokens_sent"), spans.count(stats, "tokens_received"))
        conversation.meter_whole(usage, first_amount(stats, ["instance_cost"]))
        conversation.span.attributes |= spans.own_attributes("swe_agent", info, *_ABOUT)
        status = as_text(info.get("exit_status"))
        if "exit" in status and "exit_command" not in status:
            conversation.span.error = status
        return conversation.finish()

    @property
    def _next(self) -> Fields | None:
        return self._history[len(self._stored)] if len(self._stored) < len(self._history) else None

    def _pass_on(self) -> None:
        self._stored.append(self._conversation.say(_message(self._next or {})))

    def _add_step(self, step: Fields) -> None:
        conversation, response = self._conversation, as_text(step.get("response"))
        while self._next is not None and not _is_answer(self._next):
            self._pass_on()
        # An answer that could not be parsed is a step, and is left out of the history.
        entry = self._next if self._next and _is_same(self._next, step) else None
        message = _message(entry or {"role": "assistant", "content": response})
        if response.startswith(_GIVING_UP):
            self._stored += [None] if entry else []
            conversation.say(message)
            return
        if any(query := objects(step.get("query"), "query")):
            conversation.replace_history(self._as_sent(*each) for each in enumerate(query))
        answer = conversation.answer(self._model)
        action = as_text(step.get("action"))
        if action.strip() and not any(isinstance(p, ToolCallPart) for p in message.parts):
            command = ToolCallPart(action.split()[0], {"command": action})
            message = Message("assistant", [*message.parts, command])
        conversation.extend(answer, message)
        self._stored += [answer.message] if entry else []
        for call in answer.calls[:1]:
            call.duration = int(first_amount(step, ["execution_time"]) % 1e9 * 1e9)
            self._observe(call, step, self._next if entry else None)

    def _observe(self, call: SpanDraft, step: Fields, told: Fields | None) -> None:
        """The history has the observation as the model saw it, within a template."""
        observation = step.get("observation")
        if told and told.get("role") in ("user", "tool"):
            result = ToolResultPart(_text(told) or told.get("content"))
            self._stored.append(self._conversation.say(Message("tool", [result])))
            if as_text(observation).strip() not in _text(told):
                call.attributes["swe_agent.observation"] = observation
        elif observation is not None:
            self._conversation.say(Message("tool", [ToolResultPart(observation)]))

    def _as_sent(self, at: int, entry: Fields) -> Fields:
        """An entry of a step's own input, in which old observations may have been shortened."""
        stored = self._stored[at] if at < len(self._stored) else None
        if stored and _text(entry) == _text(self._history[at]):
            return stored
        if stored and stored["role"] == "tool" and entry.get("role") in ("user", "tool"):
            return stored | {"parts": [stored["parts"][0] | {"response": _text(entry)}]}
        return spans.written(_message(entry))


def _is_answer(entry: Fields) -> bool:
    return entry.get("role") == "assistant" and not entry.get("is_demo")


def _is_same(entry: Fields, step: Fields) -> bool:
    if _text(entry).strip() == as_text(step.get("response")).strip():
        return True
    return all(entry.get(key) == step.get(key) for key in ("thought", "action"))


def _text(entry: Fields) -> str:
    """Empty if it has an image."""
    blocks = [as_dict(each).get("text", each) for each in as_list(entry.get("content"))]
    return "".join(blocks) if all(isinstance(each, str) for each in blocks) else ""


def _message(entry: Fields) -> Message:
    role = first_text(entry, "role") or "user"
    if role == "tool":
        call_id = as_text(next(iter(as_list(entry.get("tool_call_ids"))), None)) or None
        return Message(role, [ToolResultPart(_text(entry) or entry.get("content"), None, call_id)])
    parts: list[MessagePart] = read_parts(entry.get("thinking_blocks"))
    parts += read_parts(entry.get("content"))
    return Message(role, parts + read_message({"tool_calls": entry.get("tool_calls")}, role).parts)
