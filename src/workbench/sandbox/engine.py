"""Reaching a Docker engine through its SDK, with errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.sandbox.command import SandboxError, SandboxUnavailableError
from workbench.util.extras import needs

with needs("sandbox", "The Docker sandbox"):
    import docker
    from docker.errors import APIError, DockerException, ImageNotFound

# The SDK lets the errors of `requests`, which are OSErrors, through.
ENGINE_ERRORS = (DockerException, OSError)


def connect(
    client: docker.DockerClient | None, error: type[SandboxError] = SandboxUnavailableError
) -> docker.DockerClient:
    try:
        client = client or docker.from_env()
        client.ping()
    except ENGINE_ERRORS as cause:
        raise error(
            f"No Docker engine answers ({cause}). Start it, or install it with "
            "`sudo apt install docker.io` or from https://docs.docker.com/get-docker/."
        ) from cause
    return client


def require_image(
    client: docker.DockerClient,
    image: str,
    recipe: str,
    error: type[SandboxError] = SandboxUnavailableError,
) -> None:
    """It is never pulled: whoever holds that name in a registry is not us."""
    try:
        client.images.get(image)
    except ImageNotFound as cause:
        raise error(
            f"The Docker image {image} is missing. In the folder of Workbench's source, run: "
            f"docker build -f docker/{recipe}.Dockerfile -t {image} ."
        ) from cause


@contextmanager
def engine_errors(error: type[SandboxError] = SandboxError) -> Iterator[None]:
    try:
        yield
    except ENGINE_ERRORS as cause:
        raise error(f"Docker failed: {cause}") from cause


@contextmanager
def unless_gone() -> Iterator[None]:
    """For a request to a container that may have stopped, or be in the middle of its removal."""
    try:
        yield
    except APIError as error:
        if error.status_code not in (404, 409):
            raise


def remove(client: docker.DockerClient, container: str) -> None:
    with unless_gone():
        client.api.remove_container(container, force=True)
