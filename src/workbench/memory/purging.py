"""Removes entries for good: from the runs that recorded them, and from artifacts."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from workbench.journal.erasure import Erasure
from workbench.journal.escaped_forms import escaped_forms_of
from workbench.journal.journal import Journal
from workbench.journal.purge import Purge, workspaces
from workbench.journal.purge_plan import PurgePlan
from workbench.journal.stores.base import Store
from workbench.journal.stores.open import open_store
from workbench.journal.stores.sqlite import JOURNAL_FILE
from workbench.memory.backend import MemoryBackend, MemorySession

_ROWS_PER_STEP = 512


@dataclass(frozen=True)
class PurgeReport:
    """What a purge did.

    Attributes:
        entries: How many entries were found.
        runs: The ids of the runs that changed.
        artifacts: The artifacts that lost the text, in every version and in their file.
        left_in: The artifacts, and the files of commands and generated tools, that still hold
            something: in a binary format, in their name, or a metadata value or ASCII text under 8
            characters, which might be there by chance. Delete those yourself. With no workbench
            open, artifacts are not searched, and this names their place.
        quoted_by: The other entries that hold the text. They stay.
    """

    entries: int
    """How many were found, in the memory or only in runs."""
    runs: list[str]
    """The ids of the runs in which a tombstone took the place of text."""
    quoted_by: list[str]
    """The ids of other entries that hold a purged text. They stay until they are purged too."""
    artifacts: list[str] = field(default_factory=list)
    """The names of the artifacts in which a tombstone took the place of text."""
    left_in: list[str] = field(default_factory=list)
    """The artifacts and files that still hold something, and any place that wasn't searched."""


def erase_copies(purge: Purge, journals: list[Journal], backend: MemoryBackend) -> PurgeReport:
    """In these journals' stores and workspaces, and in the store that the memory is part of."""
    stores: dict[str | int, Store] = {}
    for journal in journals:
        journal.flush()
        stores.setdefault(_place_of(journal.store), journal.store)
    held = [workspaces[journal] for journal in journals if journal in workspaces]
    with ExitStack() as opened:
        runs_beside, artifacts_beside = _beside(backend)
        if runs_beside:
            store = opened.enter_context(closing(open_store(runs_beside, create=False)))
            stores.setdefault(_place_of(store), store)
        purge.learn(stores.values(), [journal.redactor.text for journal in journals])
        changed, left = [], []
        erasure = Erasure(purge.plan)
        for workspace in held if purge.plan.entries else ():
            names = workspace.erase(erasure)
            changed += names[0]
            left += names[1]
        # Looking at a workspace's files records the edits that are found there.
        for journal in journals:
            journal.flush()
        runs = [run_id for store in stores.values() for run_id in purge.erase(store)]
        left += (file for store in stores.values() for file in purge.erase_beside(store))
    if artifacts_beside and artifacts_beside not in {each.location for each in held}:
        left.append(artifacts_beside)
    quoted_by = sorted(purge.plan.quoting)
    return PurgeReport(
        len(purge.plan.entries), runs, quoted_by, _distinct(changed), _distinct(left)
    )


def quoting(session: MemorySession, plan: PurgePlan) -> list[str]:
    """The ids of the entries in the memory that hold something purged."""
    values = [each for each in escaped_forms_of(plan.values) if not each.is_word]
    forms, found, after = [*escaped_forms_of(plan.texts), *values], [], 0
    sql = f"""
        SELECT seq, id, content, metadata, structured_content FROM entries
        WHERE seq > :after ORDER BY seq LIMIT {_ROWS_PER_STEP}
    """
    while rows := session.rows(sql, {"after": after}):
        texts = {
            row["id"]: f"{row['content']}\n{row['metadata']}{row['structured_content'] or ''}"
            for row in rows
        }
        together = "\n".join(texts.values()).encode()
        present = [each for each in forms if each.may_be_in(together)]
        found += [id for id, text in texts.items() if any(s.erase(text) != text for s in present)]
        after = rows[-1]["seq"]
    return found


def _place_of(store: Store) -> str | int:
    return store.shown if store.location else id(store)


def _beside(backend: MemoryBackend) -> tuple[Path | str | None, str | None]:
    """Where the runs and the artifacts of the memory's own store are, if it has any."""
    if backend.location is None:
        return None, None
    if isinstance(place := backend.location, str):
        from workbench.db.postgres import has_component

        return (
            place if has_component(place, "journal") else None,
            backend.shown if has_component(place, "artifacts") else None,
        )
    folder = place.resolve().parent
    if not (folder / JOURNAL_FILE).exists():
        return None, None
    return folder, str(artifacts) if (artifacts := folder / "artifacts").exists() else None


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
