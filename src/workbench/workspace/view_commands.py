"""The artifact view's commands."""

from functools import cache
from typing import ClassVar

from msgspec import Struct

from workbench.analysis.state import RunState
from workbench.values.redaction import Redactor
from workbench.views.commands import BaseCommand, CommandContext, handlers
from workbench.workspace.chunks import joined
from workbench.workspace.content import payload_of
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.history import Tables
from workbench.workspace.knowledge import KnowledgeStore, SearchResult
from workbench.workspace.workspace import Workspace

_PASSAGES = 30


class RevertArtifact(BaseCommand, tag="artifacts.revert"):
    """Gives the number of the new version."""

    name: str
    version: int
    hash: str


class SearchArtifacts(BaseCommand, tag="artifacts.search"):
    needs_owner: ClassVar[bool] = False

    query: str
    at: int | None


class Passage(Struct):
    name: str
    text: str
    score: float


@handlers.register(RevertArtifact)
async def revert(context: CommandContext, command: RevertArtifact) -> int:
    context.check_steerable()
    workspace: Workspace = context.state.workspace()
    name = command.name

    def is_the_one_shown(tables: Tables) -> bool:
        version = tables.version(name, command.version)
        payload = version and payload_of(tables.content(version), context.journal.redactor)
        return payload is not None and payload.content.shown == command.hash

    # Numbers start again when a name is deleted and written anew.
    if not workspace.storage.read(is_the_one_shown):
        raise WorkspaceError(f"The workspace no longer has this version of {name!r}.")
    return workspace.revert_to_version(name, command.version).current_version


@handlers.register(SearchArtifacts)
async def search(context: CommandContext, command: SearchArtifacts) -> list[Passage]:
    is_now = context.shows_the_present(command.at)
    index = context.state.workspace().knowledge_store if is_now else None
    if index is None:
        results = _index_of(context, command.at).rank(command.query, _PASSAGES)
    else:
        results = _search_redacted(index, command.query, context.journal.redactor)
    return [Passage(r.chunk.artifact_name, r.chunk.content, r.score) for r in results]


def _index_of(context: CommandContext, at: int | None) -> KnowledgeStore:
    index = KnowledgeStore()
    for name, versions in RunState.read(
        context.journal, context.run_id, at
    ).artifacts.versions.items():
        latest = versions[-1].revision
        if not latest.binary and (data := context.journal.blob(latest.content.shown)):
            index.add(name, data.decode(errors="replace"))
    return index


def _search_redacted(index: KnowledgeStore, query: str, redactor: Redactor) -> list[SearchResult]:
    """A chunk may hold half a secret, which no pattern would know. So whole texts are redacted."""
    redacted = KnowledgeStore(chunk_size=index.chunk_size, chunk_overlap=index.chunk_overlap)

    @cache
    def is_clean(name: str) -> bool:
        text = joined(index.get(name), index.chunk_overlap)
        if (shown := redactor.text(text)) != text:
            redacted.add(name, shown)
        return shown == text

    clean = [r for r in index.rank(query, _PASSAGES) if is_clean(r.chunk.artifact_name)]
    results = clean + redacted.rank(query, _PASSAGES)
    return sorted(results, key=lambda result: -result.score)[:_PASSAGES]
