import zipfile
from contextlib import ExitStack

import pytest

from tests.support.docker_engine import DockerEngine
from tests.support.sandboxes import REAL_ENGINE, bubblewrap, real_engine
from tests.toolbox.support import SECRET, ids
from workbench import Workbench
from workbench.util.awaiting import run_sync


@pytest.fixture
def wb():
    bubblewrap()
    with Workbench() as wb:
        yield wb


@pytest.fixture
def engine(tmp_path_factory, monkeypatch):
    with DockerEngine(tmp_path_factory.mktemp("engine")) as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        yield engine


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """A folder with the one package that tests install."""
    folder = tmp_path_factory.mktemp("wheels")
    with zipfile.ZipFile(folder / "tiny_units-1.0-py3-none-any.whl", "w") as wheel:
        info = "tiny_units-1.0.dist-info"
        wheel.writestr("tiny_units.py", "INCH = 2.54")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny-units\nVersion: 1.0")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return folder


@pytest.fixture(
    scope="module", params=["bubblewrap", "docker", *["real-docker"] * bool(REAL_ENGINE)]
)
def shared(request, tmp_path_factory, wheels):
    """One running sandbox per backend, its workbench, and where its library is."""
    folder = tmp_path_factory.mktemp("shared")
    options = {**ids(), "hmac_secret": SECRET, "allowed_packages": ["Tiny_Units", "absent"]}
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(wheels))
        wb = Workbench(buffer_size=10_000)
        stack.callback(wb.close)
        if request.param == "bubblewrap":
            bubblewrap()
            sandbox, library = wb.with_sandbox(library_dir=folder, **options), folder / "ada.db"
        elif request.param == "docker":
            client = stack.enter_context(DockerEngine(folder)).client
            sandbox = wb.with_docker_sandbox(docker_client=client, **options)
            library = folder / "workbench-user-ada" / "tools.db"
        else:
            client = real_engine()
            options["user_id"] = f"test-{options['session_id']}"
            stack.callback(client.api.remove_volume, f"workbench-user-{options['user_id']}")
            sandbox = wb.with_docker_sandbox(docker_client=client, **options)
            library = "/data/tools.db"
        run_sync(sandbox.__aenter__())
        stack.callback(lambda: run_sync(sandbox.__aexit__()))
        yield sandbox, wb, library


@pytest.fixture
def sandbox(shared):
    return shared[0]


@pytest.fixture
def events(shared):
    """What reaches the shared sandbox's bus during the test."""
    heard = []
    shared[1].event_bus.subscribe_all(heard.append)
    yield heard
    shared[1].event_bus.unsubscribe_all(heard.append)
