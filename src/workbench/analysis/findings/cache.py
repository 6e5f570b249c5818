"""Calls that a provider's prompt cache can't serve, because an early part of the prompt changed."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.analysis.findings.model import Finding, brief
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.model import Turn
from workbench.analysis.transcript.prompts import INSTRUCTING
from workbench.calls.messages import Message, TextPart

_FEWEST_CACHED_TOKENS = 1024
_CONTEXT_CHARACTERS = 20


def find_spoiled_caches(transcript: Transcript) -> Iterator[Finding]:
    by_cause: dict[str, list[Turn]] = defaultdict(list)
    for turn in transcript.turns.values():
        if _lost_tokens(turn) and (cause := _cause(turn, transcript)):
            by_cause[cause].append(turn)
    for cause, turns in by_cause.items():
        calls = f"{len(turns):,} calls" if len(turns) > 1 else "a call"
        rewritten = turns[0].change.rewritten if not turns[0].change.tools else []
        edits = [_edit(*(transcript.messages[each] for each in pair)) for pair in rewritten[:1]]
        yield Finding(
            kind="spoiled_cache",
            title=f"{cause}, which spoiled the prompt cache for {calls}",
            detail=(
                "A provider's cache holds only up to the first change, so about "
                f"{sum(map(_lost_tokens, turns)):,} tokens that had been sent before were not read "
                f"from it.{''.join(edits)}"
            ),
            span_id=turns[0].span.id,
            span_ids=tuple(turn.span.id for turn in turns),
        )


def _lost_tokens(turn: Turn) -> int:
    """None are, if the provider says that most were cached."""
    now, before = turn.span.facts, turn.previous.span.facts if turn.previous else None
    if not (before and now.usage and before.usage and now.model == before.model):
        return 0
    resent = min(now.usage.input_tokens, before.usage.input_tokens)
    lost = resent - now.usage.cache_read_tokens
    return lost if resent >= _FEWEST_CACHED_TOKENS and lost > resent / 2 else 0


def _cause(turn: Turn, transcript: Transcript) -> str | None:
    change, sizes = turn.change, transcript.messages.sizes
    if change.tools:
        return "The tools changed"
    changed = [*(old for old, _ in change.rewritten), *change.dropped]
    if not (changed and change.added):
        return None
    kept = turn.sizes.tools + sum(sum(sizes[each]) for each in turn.prompt()[: turn.kept])
    if kept > sum(turn.sizes) / 2:
        return None
    if transcript.messages[changed[0]].role in INSTRUCTING:
        return "The instructions changed"
    return "An early message was " + ("rewritten" if change.rewritten else "dropped")


def _edit(old: Message, new: Message) -> str:
    a, b = ("".join(p.text for p in each.parts if isinstance(p, TextPart)) for each in (old, new))
    at = next((at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), None)
    start = max((min(len(a), len(b)) if at is None else at) - _CONTEXT_CHARACTERS, 0)
    return f" At first, “{brief(a[start:])}” became “{brief(b[start:])}”." if a != b else ""
