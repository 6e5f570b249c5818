import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from opentelemetry.sdk.trace import TracerProvider

from workbench import ArtifactVersion, Workspace, WorkspaceError
from workbench.analysis.state import RunState
from workbench.journal.journal import Journal
from workbench.journal.records import ArtifactDeleted
from workbench.journal.stores.open import open_store
from workbench.workspace.recording import record_workspace

tracer = TracerProvider().get_tracer(__name__)


def recorded(workspace, store=None):
    journal = Journal(store)
    record_workspace(workspace, journal)
    return journal


def records(journal):
    return list(journal.read(journal.current.id, after=0))


def folded(journal):
    def version(revision):
        content = journal.blob(revision.content.hash).decode()
        return ArtifactVersion(
            revision.version, content, revision.artifact_type, revision.created_at
        )

    artifacts = RunState.read(journal, journal.current.id).artifacts.versions
    return [(name, [version(each.revision) for each in all_]) for name, all_ in artifacts.items()]


def live(workspace):
    return [(name, workspace.version_history(name)) for name in workspace.list()]


def act(workspace, rng):
    name = rng.choice(["a", "./a", "b", "b/c", "B"])
    with suppress(WorkspaceError):
        match rng.randrange(5):
            case 0:
                workspace.delete(name)
            case 1:
                workspace.revert_to_version(name, rng.randint(1, 3))
            case _:
                workspace.write(name, str(rng.randrange(5)), rng.choice([None, "csv", "code"]))


@pytest.mark.parametrize("seed", range(4))
def test_the_fold_equals_the_live_workspace_after_every_call(workspace, seed):
    rng = random.Random(seed)
    for _ in range(10):
        act(workspace, rng)
    journal = recorded(workspace)
    for _ in range(40):
        if rng.random() < 0.1:
            journal.start_over()
        act(workspace, rng)
        assert folded(journal) == live(workspace)


@pytest.mark.parametrize("seed", range(2))
def test_the_fold_equals_the_live_workspace_after_racing_threads(workspace, tmp_path, seed):
    journals = [recorded(workspace), recorded(workspace, open_store(tmp_path / "store"))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: act(workspace, random.Random(seed * 1000 + n)), range(80)))
    assert folded(journals[0]) == folded(journals[1]) == live(workspace)
    journals[1].close()


def test_each_change_is_a_record_with_the_callers_span(workspace):
    journal = recorded(workspace)
    with tracer.start_as_current_span("work") as span:
        workspace.write("a", "x")
        workspace.revert_to_version("a", 1)
        workspace.delete("a")
        workspace.delete("a")
    written, reverted, deleted = records(journal)
    assert (written.reverted_to, reverted.reverted_to, reverted.revision.version) == (None, 1, 2)
    assert (type(deleted), deleted.name) == (ArtifactDeleted, "a")
    assert {record.span for record in records(journal)} == {f"{span.context.span_id:016x}"}


def test_an_outside_edit_is_recorded_but_not_as_the_spans_work(on_disk, base):
    journal = recorded(on_disk)
    on_disk.write("a", "ours")
    (base / "a").write_text("edited")
    with tracer.start_as_current_span("work"):
        on_disk.write("a", "ours again")
    assert [record.span is not None for record in records(journal)] == [False, False, True]
    assert folded(journal) == live(on_disk)


def test_secrets_are_stored_exactly_with_a_redacted_copy_for_views(workspace):
    secret = "sk-ant-api03-" + "a1B2c3D4" * 8
    workspace.write("a", f"before {secret}")
    journal = recorded(workspace)
    workspace.write("a", f"during {secret}")
    assert folded(journal) == live(workspace)
    versions = RunState.read(journal, journal.current.id).artifacts.versions["a"]
    shown = [journal.blob(version.revision.content.shown).decode() for version in versions]
    assert [(text[:6], secret in text) for text in shown] == [("before", False), ("during", False)]


def test_undoing_stops_the_recording():
    workspace, journal = Workspace(), Journal()
    undo = record_workspace(workspace, journal)
    assert workspace.subscribers.journals() == [journal]
    undo()
    workspace.write("a", "x")
    assert records(journal) == []
