import pytest

from tests.support.docker_engine import DockerEngine
from tests.support.sandboxes import bubblewrap, real_engine
from workbench.sandbox import Command, Limits, choose_provider


@pytest.fixture
def engine(tmp_path_factory, monkeypatch):
    bubblewrap()
    with DockerEngine(tmp_path_factory.mktemp("engine")) as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        yield engine


@pytest.fixture
def provider(request):
    match request.param:
        case "bubblewrap":
            yield bubblewrap()
        case "local":
            yield choose_provider("local")
        case "docker":
            engine = request.getfixturevalue("engine")
            yield choose_provider("docker", client=engine.client)
            assert engine.containers == {}
        case "real-docker":
            yield choose_provider("docker", client=real_engine())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def run(provider, folder):
    def run(script, *, on_output=None, on_start=None, cancel=None, **options):
        limits = {k: options.pop(k) for k in list(options) if hasattr(Limits, k)}
        command = Command.bash(script, folder, limits=Limits(**limits), **options)
        return provider.run(command, on_output=on_output, on_start=on_start, cancel=cancel)

    return run
