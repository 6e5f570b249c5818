import os

import pytest

from tests.support import engine_api
from workbench.sandbox import Command, SandboxError, SandboxUnavailableError, choose_provider


def test_each_command_gets_a_locked_down_container_of_its_own(engine, folder):
    (folder / "sub").mkdir()
    provider = choose_provider("docker", client=engine.client)
    names = []
    for _ in range(2):
        command = Command.bash("true", folder, cwd="sub")
        provider.run(command, on_start=lambda: names.extend(engine.containers))
    assert len(set(names)) == 2
    config = engine.bodies("create")[0]
    user = os.getuid() or 1000
    assert (config["User"].split(":")[0], config["WorkingDir"]) == (str(user), "/workspace/sub")
    assert (folder / "sub").stat().st_uid == user
    temp = "rw,nosuid,nodev,size=67108864"
    assert config["HostConfig"] == {
        "AutoRemove": True,
        "Init": True,
        "NetworkMode": "none",
        "IpcMode": "private",
        "ShmSize": 64 << 20,
        "NanoCpus": 10**9,
        "Memory": 4 << 30,
        "MemorySwap": 4 << 30,
        "PidsLimit": 128,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "ReadonlyRootfs": True,
        "LogConfig": {"Type": "none", "Config": {}},
        "Tmpfs": {"/tmp": temp, "/var/tmp": temp},
        "Mounts": [
            {"Type": "bind", "Source": str(folder), "Target": "/workspace", "ReadOnly": False}
        ],
    }


def test_a_missing_image_or_engine_gives_the_command_to_run(engine):
    with pytest.raises(SandboxUnavailableError, match=r"docker build -f docker/runner\.Dockerfile"):
        choose_provider("docker", image="other:1", client=engine.client)
    engine.hooks["ping"] = lambda: "It is shutting down"
    with pytest.raises(SandboxUnavailableError, match=r"shutting down.*apt install docker"):
        choose_provider("docker", client=engine.client)


def test_without_a_client_the_environment_names_the_engine(engine, folder):
    assert os.environ["DOCKER_HOST"] == engine.address
    assert choose_provider("docker").run(Command.bash("echo hi", folder)).stdout == b"hi\n"


@pytest.mark.parametrize("operation", ["create", "attach", "wait", "start"])
def test_a_failing_engine_is_reported_and_leaves_no_container(engine, folder, operation):
    engine.hooks[operation] = lambda: "Out of order"
    with pytest.raises(SandboxError, match="500"):
        choose_provider("docker", client=engine.client).run(Command.bash("true", folder))
    assert engine.containers == {}


@pytest.mark.parametrize(
    ("path", "query", "body"),
    [
        ("/containers/create", {}, {"Image": "a", "HostConfig": {"PidLimit": 1}}),
        ("/containers/create", {}, {"Image": "a", "HostConfig": {"Memory": "4g"}}),
        ("/containers/create", {}, {"HostConfig": {"Mounts": [{"Type": "folder"}]}}),
        ("/containers/create", {"name": "a b"}, {"Image": "a"}),
        ("/containers/a/wait", {"until": "removed"}, None),
        ("/containers/a/attach", {"stream": "yes"}, None),
        ("/containers/a/start", {}, {"Memory": 1}),
        ("/containers/a/run", {}, None),
    ],
)
def test_the_stand_in_refuses_what_the_api_does_not_have(path, query, body):
    with pytest.raises(ValueError, match=r"^Container\w+: |no operation"):
        engine_api.check("POST", path, query, body)
