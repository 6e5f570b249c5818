"""mini-SWE-agent's `.traj.json` files: messages, with what else is known of each in `extra`."""

import re

from workbench.calls.messages import Message, ToolCallPart, ToolResultPart
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import Chat, read_usage
from workbench.interop.formats.transcripts.conversation import Answer, Conversation
from workbench.values.lenient import as_dict, as_list, as_text, first, first_amount, first_text

_ABOUT = ("exit_status", "submission", "model_stats", "mini_version")
_ACTION = re.compile(r"```(?:mswea_bash_command|bash)\s*\n(.*?)\n```", re.S)
_EXIT_CODE = re.compile(r"<returncode>(-?\d{1,10})</returncode>")


class MiniSweAgent(Reader):
    name = "mini-SWE-agent trajectories"

    def recognises(self, document: TraceDocument) -> bool:
        return as_text(document.get("trajectory_format")).startswith("mini-swe-agent")

    def add(self, document: TraceDocument) -> None:
        info = mapping(document.get("info"), "info")
        chat = Chat(Conversation("mini-swe-agent"))
        chat.model = first_text(as_dict(as_dict(info.get("config")).get("model")), "model_name")
        for number, message in enumerate(objects(document.get("messages"), "messages"), 1):
            with located(f"message {number}"):
                _add(chat, message)
        span, status = chat.conversation.span, first_text(info, "exit_status")
        span.attributes |= spans.own_attributes("swe_agent", info, *_ABOUT)
        span.error = None if status == "Submitted" else status
        self.roots.append(chat.conversation.finish())


def _add(chat: Chat, message: Fields) -> None:
    conversation, extra = chat.conversation, as_dict(message.get("extra"))
    time = read_time(extra.get("timestamp") or message.get("timestamp"))
    waiting = [c for c in conversation.last.calls if not c.has_ended] if conversation.last else []
    if message.get("role") == "assistant" or message.get("object") == "response":
        chat.open = None
        for item in as_list(message.get("output")) or [message]:
            chat.add(item, time)
        if answer := conversation.last:
            _complete(conversation, answer, message, time)
    elif waiting:
        content = first(message, "content", "output")
        call_id = first_text(message, "tool_call_id", "call_id")
        conversation.say(Message("tool", [ToolResultPart(content, None, call_id)]), time)
        told = _EXIT_CODE.match(as_text(content))
        if code := extra.get("returncode", told and int(told[1])):
            conversation.calls.get(call_id or "", waiting[0]).error = f"Exit code {code}"
    elif message.get("role") != "exit":
        chat.add(message, time)
        # An answer that could not be parsed is kept only here, and was paid for.
        if reply := as_dict(extra.get("response")):
            unparsed = SpanDraft("unparsed answer", {"output": reply}, error="FormatError")
            spans.meter(unparsed, read_usage(reply.get("usage")), first_amount(extra, ["cost"]))
            conversation.span.children.append(unparsed)


def _complete(conversation: Conversation, answer: Answer, message: Fields, time: int) -> None:
    extra = as_dict(message.get("extra"))
    usage = read_usage((as_dict(extra.get("response")) or message).get("usage"))
    spans.meter(answer.span, usage, first_amount(extra, ["cost"]))
    commands = _ACTION.findall(as_text(message.get("content")))
    if len(commands) == 1 and not answer.calls:
        call = ToolCallPart("bash", {"command": commands[0]})
        conversation.extend(answer, Message("assistant", [call]), time)
