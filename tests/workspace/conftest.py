import psycopg
import pytest

from workbench import KnowledgeStore, Workspace


@pytest.fixture
def base(tmp_path):
    return tmp_path / "deep" / "artifacts"


@pytest.fixture(scope="session")
def _artifact_database(postgres):
    """One for all tests, since emptying it is far quicker than making another."""
    Workspace(url := postgres.new_database()).write("first", "")
    return url


@pytest.fixture(params=["in RAM", "on disk", "on PostgreSQL"])
def workspace(request, base):
    location = None if request.param == "in RAM" else base
    if request.param == "on PostgreSQL":
        with psycopg.connect(location := request.getfixturevalue("_artifact_database")) as db:
            for table in ("screenings", "contents", "versions", "artifacts"):
                db.execute(f"DELETE FROM workbench_artifacts.{table}")
    workspace = Workspace(location, knowledge_store=KnowledgeStore())
    yield workspace
    workspace.storage.close()


@pytest.fixture
def on_disk(base):
    return Workspace(base, knowledge_store=KnowledgeStore())
