"""What a prompt adds to the one before, drops from it, and rewrites."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile

from msgspec.json import encode

from workbench.analysis.transcript.model import Change
from workbench.calls.messages import Message, MessagePart, TextPart, ThinkingPart, ToolCallPart


def shared_start(before: list[int], after: list[int]) -> int:
    if after[: len(before)] == before:
        return len(before)
    places = range(min(len(before), len(after)))
    return bisect_left(places, True, key=lambda at: before[: at + 1] != after[: at + 1])


def change_of(before: list[int], after: list[int], messages: Sequence[Message]) -> Change:
    """Of two prompts, after what they both begin with."""
    if not before:
        return Change(added=after)
    change = Change()
    for kind, *ends in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        old, new = before[ends[0] : ends[1]], after[ends[2] : ends[3]]
        if kind != "equal":
            # Many messages that give way to few were summarised, and not edited.
            alike = (messages[a].role == messages[b].role for a, b in zip(old, new, strict=False))
            edited = [*alike, False].index(False) if len(old) <= len(new) else 0
            change.rewritten += zip(old[:edited], new, strict=False)
            change.dropped += old[edited:]
            change.added += new[edited:]
    return change


def echo_start(prompt: list[int], answer: Sequence[Message], messages: Sequence[Message]) -> int:
    """Where the answer is sent back as its last assistant's messages, or else its length."""
    backwards = range(len(prompt) - 1, -1, -1)
    last = dropwhile(lambda at: messages[prompt[at]].role != "assistant", backwards)
    return min(
        takewhile(lambda at: is_echo(messages[prompt[at]], answer), last), default=len(prompt)
    )


def is_echo(message: Message, answer: Sequence[Message]) -> bool:
    """Whether it is a model's answer as the agent sent it back, often without its reasoning."""
    if message.role != "assistant":
        return False
    said = {_gist(part) for each in answer for part in each.parts}
    texts = [part.text for each in answer for part in each.parts if isinstance(part, TextPart)]
    said.add("".join("".join(texts).split()))
    parts = (part for part in message.parts if not isinstance(part, ThinkingPart))
    return bool(answer) and all(_gist(part) in said or not _gist(part) for part in parts)


def _gist(part: MessagePart) -> Hashable:
    if isinstance(part, TextPart):
        return "".join(part.text.split())
    if isinstance(part, ToolCallPart):
        return part.name, encode(part.arguments or {}, order="sorted")
    return encode(part)
