"""The memory view's commands."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, ClassVar

from msgspec import Struct

from workbench.analysis.state import RunState
from workbench.journal.records import MemoryItem, MemoryRecalled
from workbench.journal.subscribers import Subscribers
from workbench.memory.errors import MemoryStoreError
from workbench.memory.local import LocalMemoryStore
from workbench.memory.matches import MemoryMatch
from workbench.memory.models import MemoryEntry, MemoryFilter
from workbench.memory.past import MemoryCopy, memory_of
from workbench.memory.scopes import ScopedMemory
from workbench.views.commands import BaseCommand, CommandContext, handlers
from workbench.views.memory_rows import hit_of
from workbench.views.protocol.rows import Hit

EDITABLE_CHARACTERS = 1_000_000

_Memory = LocalMemoryStore | ScopedMemory
_Shown = Mapping[str, MemoryItem]


class SearchMemory(BaseCommand, tag="memory.search"):
    """Gives a list of `Hit`."""

    needs_owner: ClassVar[bool] = False

    query: str
    k: int
    scope: str | None
    at: int | None
    """The record after which to look, or None for the present."""


class ExplainMemory(BaseCommand, tag="memory.explain"):
    needs_owner: ClassVar[bool] = False

    id: str
    of: SearchMemory | int
    """A search, or the `seq` of a recall."""


class Explanation(Struct):
    verdict: str
    reason: str


class ReadMemory(BaseCommand, tag="memory.read"):
    id: str


class Editable(Struct):
    content: str | None
    """None if it can't be shown whole."""
    confidence: float
    reliability: float


class EditMemory(BaseCommand, tag="memory.edit"):
    id: str
    before: Editable
    after: Editable


class ForgetMemory(BaseCommand, tag="memory.forget"):
    id: str


@handlers.register(SearchMemory)
async def search(context: CommandContext, command: SearchMemory) -> list[Hit]:
    filters = MemoryFilter(scope=command.scope)
    async with _memory_at(context, command.at) as (memory, shown):
        matches = await memory.search(command.query, k=command.k, filters=filters)
    return [_hit(context, match, shown) for match in matches]


@handlers.register(ExplainMemory)
async def explain(context: CommandContext, command: ExplainMemory) -> Explanation:
    of = command.of
    if isinstance(of, SearchMemory):
        query, k, at, filters = of.query, of.k, of.at, MemoryFilter(scope=of.scope)
    else:
        recall = next(context.journal.read(context.run_id, after=of - 1, until=of), None)
        if not isinstance(recall, MemoryRecalled):
            raise MemoryStoreError("That recall is not part of the run.")
        query, k, at = recall.query, recall.k, of - 1
        filters = MemoryFilter.model_validate(recall.filters)
    async with _memory_at(context, at) as (memory, _):
        if await memory.get(command.id) is None:
            return Explanation("absent", "It was not in the memory at that time.")
        found = await memory.explain(command.id, query, k=k, filters=filters)
    return Explanation(found.verdict, context.journal.redactor.text(found.reason))


@handlers.register(ReadMemory)
async def read(context: CommandContext, command: ReadMemory) -> Editable:
    context.check_steerable()
    entry = await _entry(context, command.id)
    content = entry.content if _is_shown_whole(context, entry) else None
    return Editable(content, entry.confidence, entry.reliability_score)


@handlers.register(EditMemory)
async def edit(context: CommandContext, command: EditMemory) -> None:
    context.check_steerable()
    entry, before, after = await _entry(context, command.id), command.before, command.after
    fields: dict[str, Any] = {}
    if after.content != before.content:
        # A text that was redacted, cut or since replaced is never equal to the entry's.
        if before.content != entry.content:
            raise MemoryStoreError("The entry is not the text that was edited. Nothing was saved.")
        fields["content"] = after.content
    if after.confidence != before.confidence:
        fields["confidence"] = after.confidence
    if after.reliability != before.reliability:
        fields["reliability_score"] = after.reliability
    if fields:
        await _own_memory(context).edit(command.id, **fields)


@handlers.register(ForgetMemory)
async def forget(context: CommandContext, command: ForgetMemory) -> None:
    context.check_steerable()
    await context.state.memory().forget(command.id)


def _own_memory(context: CommandContext) -> _Memory:
    if not isinstance(memory := context.state.memory(), _Memory):
        raise MemoryStoreError(f"This needs a LocalMemoryStore, not a {type(memory).__name__}.")
    return memory


async def _entry(context: CommandContext, entry_id: str) -> MemoryEntry:
    if (entry := await _own_memory(context).get(entry_id)) is None:
        raise MemoryStoreError("This entry has since been forgotten.")
    return entry


def _is_shown_whole(context: CommandContext, entry: MemoryEntry) -> bool:
    text = entry.content
    return len(text) <= EDITABLE_CHARACTERS and context.journal.redactor.text(text) == text


@asynccontextmanager
async def _memory_at(
    context: CommandContext, at: int | None
) -> AsyncIterator[tuple[_Memory, _Shown]]:
    """The real memory, or a copy of what the run had then, with its entries as the run shows."""
    real = _own_memory(context)
    if context.shows_the_present(at):
        yield real, {}
        return
    state = RunState.read(context.journal, context.run_id, at)
    copy = MemoryCopy(lambda: memory_of(context.journal, state).values(), Subscribers())
    store = await copy.for_search(real.whole if isinstance(real, ScopedMemory) else real)
    try:
        yield store, state.memory.entries(context.journal.blob)
    finally:
        await store.close()


def _hit(context: CommandContext, match: MemoryMatch, shown: _Shown) -> Hit:
    entry = shown.get(match.entry.id, match.entry)
    content = context.journal.redactor.text(entry.content)
    return hit_of(entry.id, content, match.score, entry.access_count, match.parts)
