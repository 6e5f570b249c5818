"""Builds a transcript from spans, as they come."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from workbench.analysis.conventions.meaning import has_request
from workbench.analysis.span import SpanState
from workbench.analysis.transcript.changes import change_of, echo_start, is_echo, shared_start
from workbench.analysis.transcript.model import Entry, Mark, Sizes, ToolUse, Turn
from workbench.analysis.transcript.prompts import INSTRUCTING, Messages, PromptReader, Said
from workbench.analysis.transcript.tools import OpenUses, tool_of
from workbench.calls.message_shapes import decoded_blocks, with_its_text
from workbench.calls.messages import Message, ToolCallPart, ToolResultPart
from workbench.journal.reader import Reader
from workbench.values.lenient import first_text

KINDS = ("llm", "tool", "agent")
_SAID, _RESULT = "gen_ai.output.messages", "gen_ai.tool.call.result"
_CONVERSATIONS = 64
"""How many can go on side by side."""
_OPENING_MESSAGES = 3
_RECENT_CALLS = 2
"""The call that wrote the summary may come between."""
_OPERATIONS = ("gen_ai.operation.name", "openinference.span.kind", "ai.operationId")


class Transcript:
    """It may be given the spans of several runs, oldest run first. It is not thread-safe."""

    def __init__(self, reader: Reader) -> None:
        self.messages = Messages()
        self.turns: dict[SpanState, Turn] = {}
        self.is_outdated = False
        """A prompt that it holds is not what was then sent, so it has to be built again."""
        self._reader, self._prompts = reader, PromptReader(reader, self.messages)
        self._heads: dict[Turn, list[int]] = {}
        """The last turn of each conversation, with its prompt."""
        self._latest: dict[tuple[SpanState, ...], Turn] = {}
        """By sub-agent."""
        self._folds: dict[SpanState | None, tuple[SpanState, ...]] = {}
        """By each agent and tool that has turns of its own."""
        self._instructions: dict[tuple[SpanState, ...], list[int]] = {}
        """By sub-agent, the ones shown last. A new conversation shows only others."""
        self._open = OpenUses()
        self._uses: dict[SpanState, ToolUse] = {}
        self._changed: dict[Turn, None] = {}

    def update(self, run_id: str, spans: Iterable[SpanState]) -> list[Turn]:
        """Takes spans that are new or have changed, and returns the turns that are, or have."""
        calls = [span for span in spans if span.kind in KINDS]
        for span in sorted(calls, key=lambda span: (span.started_at, span.start_seq)):
            if span.kind == "llm":
                self._add_model_call(run_id, span)
            elif self.turns and span.kind == "tool":
                self._add_tool_call(span)
        for span in calls:
            self._add_result(span)
            if span.kind == "agent" and span.end_status and _SAID in span.attributes:
                self._add_unsent(span)
        changed, self._changed = list(self._changed), {}
        return changed

    def has(self, span: SpanState) -> bool:
        return span in self.turns or span in self._uses

    def in_reading_order(self) -> list[Turn]:
        """Sub-agents that ran side by side come one after the other."""
        starts: dict[SpanState, int] = {}
        return sorted(
            self.turns.values(),
            key=lambda turn: [
                *(starts.setdefault(f, turn.number) for f in turn.folds),
                turn.number,
            ],
        )

    def _add_model_call(self, run_id: str, span: SpanState) -> None:
        turn = self.turns.get(span)
        if turn is None and not self._is_a_turn(span):
            return
        if turn is None or not (turn.answered and turn.is_settled):
            said = self._prompts.read(span)
            if turn is None and not (said.prompt or said.answer):
                return
            if turn is None:
                turn = Turn(run_id, span, len(self.turns) + 1, self._folds_of(span))
                self.turns[span] = self._latest[turn.folds] = turn
                self._folds.setdefault(_scope(turn), turn.folds)
            # The instructions may be recorded before the rest of the prompt.
            is_whole = span.end_status or self._has_words(said.prompt)
            if is_whole and not (turn.kept or turn.rest):
                self._ask(turn, said)
            elif has_request(span.attributes) and not turn.has_request:
                self.is_outdated |= said.prompt != self._heads.get(turn, said.prompt)
            turn.has_request = has_request(span.attributes)
            if said.answer != [entry.message for entry in turn.answered]:
                self._answer(turn, said.answer)
            turn.is_settled = bool(span.end_status)
        self._changed[turn] = None

    def _answer(self, turn: Turn, answer: list[int]) -> None:
        """It may have grown. The tools that have begun to run are paired with it anew."""
        before = [use for entry in turn.answered for use in entry.uses]
        self._open.withdraw(before)
        turn.answered = [self._entry(turn, message, "answer") for message in answer]
        for span in (use.span for use in before if use.span):
            del self._uses[span]
            self._add_tool_call(span)
            self._add_result(span)

    def _add_result(self, span: SpanState) -> None:
        """The tool's own, until a model has got one."""
        if (use := self._uses.get(span)) and not use.seen_seq and span.end_status == "ok":
            output = span.exchange(self._reader.resolve).output
            told = with_its_text(decoded_blocks(self._reader.resolve(span.attributes.get(_RESULT))))
            result = ToolResultPart(told if told == output else output, use.name, use.id)
            use.result = self.messages.place_of(Message("tool", [result])), 0

    def _is_a_turn(self, span: SpanState) -> bool:
        """Of two libraries' spans of one call, the inner is, unless the outer was there first."""
        if "embed" in (first_text(span.attributes, *_OPERATIONS) or "").lower():
            return False
        above = span.parent
        while above and above.kind == "step":
            above = above.parent
        inner = (each for each in span.subtree() if each is not span and each.kind == "llm")
        resolve = self._reader.resolve
        return above not in self.turns and not any(
            e.exchange(resolve).input_messages for e in inner
        )

    def _folds_of(self, span: SpanState) -> tuple[SpanState, ...]:
        """A sub-agent is a tool or an agent within one that has turns of its own."""
        inner = None
        for scope in _scopes(span):
            if scope in self._folds:
                return (*self._folds[scope], inner) if inner else self._folds[scope]
            inner = scope
        return (inner,) if inner and inner.kind == "tool" and None in self._folds else ()

    def _ask(self, turn: Turn, said: Said) -> None:
        prompt, messages = said.prompt, self.messages
        has_known = self._has_words(each for each in prompt if each < said.first_new)
        is_opening = not any(messages[each].role in ("assistant", "tool") for each in prompt)
        previous = self._continued(turn, prompt) if has_known else None
        if previous and is_opening and _is_below(turn, previous):
            previous = None  # A sub-agent may be given the same context to begin with.
        if not (previous or is_opening):
            previous = self._echoed(turn, prompt)
        before = self._heads[previous] if previous else []
        is_retry = before == prompt and previous is not None and _failed_before(previous, turn)
        if not is_retry and is_opening and set(prompt) <= set(before):
            previous, before = None, []
        # Two attempts at one prompt may both go on, and so does an agent after its sub-agent.
        if previous and (is_retry or before != prompt) and not _is_below(turn, previous):
            del self._heads[previous]
        turn.previous, self._heads[turn] = previous, prompt
        if len(self._heads) > _CONVERSATIONS:
            del self._heads[next(iter(self._heads))]
        answer = [messages[each.message] for each in previous.answered] if previous else []
        # All from the last answer on is new, however much it is like what a window let go of.
        kept, new_from = shared_start(before, prompt), echo_start(prompt, answer, messages)
        if new_from < kept:
            kept, new_from = (new_from, new_from) if before == prompt else (kept, len(prompt))
        turn.kept, turn.rest, turn.opening = kept, prompt[kept:], prompt[:_OPENING_MESSAGES]
        turn.change = change_of(before[kept:], prompt[kept:new_from], messages)
        turn.change.added += prompt[new_from:]
        turn.tools = hash(said.tools)
        turn.change.tools = previous is not None and previous.tools != turn.tools
        counted = [previous.sizes] if previous and kept == len(before) else []
        counted += map(messages.sizes.__getitem__, turn.rest if counted else prompt)
        turn.sizes = Sizes(*map(sum, zip(*counted, strict=True)))._replace(tools=said.tools_size)
        # Calls that share their examples differ in the question alone, which is no edit.
        turn.asked = [
            self._entry(turn, new, "prompt" if new == prompt[-1] else "rewritten")
            for _, new in turn.change.rewritten
        ]
        leading = list(takewhile(lambda each: messages[each].role in INSTRUCTING, prompt))
        is_shown = previous is None and self._instructions.get(turn.folds) == leading
        if previous is None or kept < len(leading):
            self._instructions[turn.folds] = leading
        is_after = False
        for message in turn.change.added[len(leading) if is_shown else 0 :]:
            if is_echo(messages[message], answer):
                is_after = True
                continue
            turn.asked.append(self._entry(turn, message, "prompt"))
            if is_after and messages[message].role not in ("assistant", *INSTRUCTING):
                answer = []
        turn.asked = [entry for entry in turn.asked if entry.parts]

    def _continued(self, turn: Turn, prompt: list[int]) -> Turn | None:
        """The conversation that shares the most with it, if that is more than the instructions."""
        heads, scope = self._heads, _scope(turn)
        starts = [
            head
            for head, before in reversed(heads.items())
            if before[-1:] == prompt[len(before) - 1 : len(before)]
            and prompt[: len(before)] == before
            and self._has_words(before)
        ]

        def fit(head: Turn) -> tuple[bool, bool, int]:
            length = len(heads[head])
            reply = takewhile(lambda each: self.messages[each].role == "assistant", prompt[length:])
            is_echoed = length < len(prompt) and self._echoes(list(reply), head)
            return _scope(head) is scope, is_echoed, length

        best = start = max(starts, key=fit) if len(starts) > 1 else next(iter(starts), None)
        is_own = start is not None and _scope(start) is scope
        # An attempt that was given up still begins the prompt, but a later call shares more.
        later = takewhile(lambda head: head is not start, reversed(heads))
        rivals = [head for head in later if not is_own or _scope(head) is scope]
        present = set(prompt) if rivals else set()
        most = len(set(heads[start])) if start and rivals else 0
        for head in rivals:
            shared = present.intersection(heads[head])
            if len(shared) > most and self._has_words(shared):
                best, most = head, len(shared)
        return best

    def _echoed(self, turn: Turn, prompt: list[int]) -> Turn | None:
        """A compaction may leave nothing of a conversation but its last answer."""
        own = (head for head in reversed(self._heads) if _scope(head) is _scope(turn))
        recent = islice(own, _RECENT_CALLS)
        return next((head for head in recent if self._echoes(prompt, head)), None)

    def _echoes(self, prompt: list[int], head: Turn) -> bool:
        """Whether its last assistant's message is that call's answer."""
        sent = (self.messages[each] for each in reversed(prompt))
        last = next((each for each in sent if each.role == "assistant" and each.parts), None)
        answer = [self.messages[each.message] for each in head.answered]
        return last is not None and is_echo(last, answer)

    def _has_words(self, messages: Iterable[int]) -> bool:
        return any(self.messages[each].role not in INSTRUCTING for each in messages)

    def _entry(self, turn: Turn, message: int, mark: Mark) -> Entry:
        entry = Entry(message, mark, [])
        for at, part in enumerate(self.messages[message].parts):
            if isinstance(part, ToolResultPart) and mark != "rewritten":
                if use := self._open.for_result(part, (turn, turn.previous)):
                    use.result, use.seen_seq = (message, at), turn.span.start_seq
                    use.is_error, self._changed[use.turn] = part.is_error, None
                    self._open.close(use)
                    continue
            elif isinstance(part, ToolCallPart) and mark != "rewritten":
                entry.uses.append(ToolUse(turn, at, part.name, part.id, part.arguments))
                if mark != "tool":
                    self._open.add(entry.uses[-1])
            entry.parts.append(at)
        return entry

    def _add_unsent(self, agent: SpanState) -> None:
        """An imported conversation may end with messages that no model call got."""
        turn = next(filter(None, map(self.turns.get, reversed(agent.children))), None)
        if turn is None or turn.unsent:
            return
        messages, known, is_after = self.messages, len(self.messages), False
        answer = [messages[each.message] for each in turn.answered]
        for message in agent.exchange(self._reader.resolve).output_messages:
            if is_echo(message, answer):
                is_after = True
            elif is_after or (message.role == "user" and messages.place_of(message) >= known):
                turn.unsent.append(self._entry(turn, messages.place_of(message), "unsent"))
                self._changed[turn] = None

    def _add_tool_call(self, span: SpanState) -> None:
        folds = self._folds_of(span)
        use = self._uses.get(span) or self._open.for_span(
            span, folds, lambda: span.exchange(self._reader.resolve).input
        )
        latest = self._latest.get(folds)
        if use is None and latest and latest.span.end_status and latest.span.trace == span.trace:
            name, call_id = tool_of(span)
            call = ToolCallPart(name, span.exchange(self._reader.resolve).input, call_id)
            message = self.messages.place_of(Message("assistant", [call]))
            latest.ran.append(self._entry(latest, message, "tool"))
            [use] = latest.ran[-1].uses
        if use:
            use.span, self._uses[span], self._changed[use.turn] = span, use, None
            self._open.close(use)


def _failed_before(earlier: Turn, turn: Turn) -> bool:
    ended = earlier.span.ended_at or 0
    return earlier.span.end_status == "error" and ended <= turn.span.started_at


def _is_below(turn: Turn, other: Turn) -> bool:
    return turn.folds != other.folds and turn.folds[: len(other.folds)] == other.folds


def _scope(turn: Turn) -> SpanState | None:
    return next(_scopes(turn.span), None)


def _scopes(span: SpanState) -> Iterator[SpanState]:
    """The agents and tools around it, innermost first."""
    above = span.parent
    while above:
        if above.kind in ("agent", "tool"):
            yield above
        above = above.parent
