"""A deployment's settings, and the checks that it must pass before anything starts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from workbench.db.address import is_postgres_url
from workbench.execution import config_file
from workbench.execution.errors import ExecutionConfigError, problems
from workbench.values.paths import expanded

ToolName = Literal[
    "exec",
    "apply_patch",
    "import_files",
    "list_files",
    "read_file",
    "preview_images",
    "promote_artifact",
]
TOOL_NAMES: tuple[ToolName, ...] = get_args(ToolName)
TOOL_PREFIX = "workspace."
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _expanded(value: Any) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        # A file of variables that was saved with CRLF leaves a CR on each.
        return os.environ[match[1]].rstrip("\r\n")

    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _known_tool(name: str) -> str:
    if (bare := name.removeprefix(TOOL_PREFIX)) not in TOOL_NAMES:
        raise ValueError(f"there is no tool {name!r}; choose from {', '.join(TOOL_NAMES)}")
    return bare


def _agents_tool(name: str) -> str:
    """An agent may have tools of other kinds, but a misspelt one of these is a mistake."""
    if name.startswith(TOOL_PREFIX):
        _known_tool(name)
    return name


Seconds = Annotated[float, Field(gt=0, le=1e9), BeforeValidator(_no_flag)]
Count = Annotated[int, Field(gt=0, le=2**53), BeforeValidator(_no_flag)]
Millis = Annotated[int, Field(gt=0, le=10**12), BeforeValidator(_no_flag)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_expanded)]
Word = BeforeValidator(lambda text: _expanded(text).strip().lower() if type(text) is str else text)


class Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: Any) -> Any:
        """In YAML, a key whose lines are all commented out is null."""
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if value is not None}


class ExecutionLimits(Section):
    """What one workspace and its commands may use."""

    default_timeout_seconds: Seconds = 60
    max_timeout_seconds: Seconds = 300
    idle_timeout_seconds: Seconds = 30
    max_output_bytes: Count = 64 * 1024
    max_workspace_bytes: Count = 100 * 1024 * 1024
    max_workspace_files: Count = 50_000
    no_worker_timeout_seconds: Seconds = 10
    preview_wait_seconds: Annotated[float, Field(ge=0, le=1e9)] = 20
    expire_after_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.default_timeout_seconds > self.max_timeout_seconds:
            raise ValueError(
                f"defaultTimeoutSeconds ({self.default_timeout_seconds:g}) is above "
                f"maxTimeoutSeconds ({self.max_timeout_seconds:g}), so lower it too"
            )
        return self


class WorkerSettings(Section):
    concurrency: Annotated[Count, Field(le=256)] = 1
    poll_interval_ms: Millis = 1000
    lease_duration_ms: Millis = 600_000
    heartbeat_interval_ms: Millis = 5000
    cancellation_poll_interval_ms: Millis = 1000
    stale_recovery_interval_ms: Millis = 30_000
    stale_recovery_limit: Count = 50
    max_attempts: Count = 3
    hydrated_workspace_idle_ttl_ms: Annotated[int, Field(ge=0), BeforeValidator(_no_flag)] = 3600000
    temp_state_cleanup_interval_ms: Millis = 600_000
    sweep_interval_ms: Millis = 3_600_000
    history_retention_ms: Millis = 7 * 24 * 3_600_000

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.heartbeat_interval_ms >= self.lease_duration_ms:
            raise ValueError("heartbeatIntervalMs must be shorter than leaseDurationMs")
        return self


class Feature(Section):
    enabled: bool = False
    tools: list[Annotated[str, AfterValidator(_known_tool)]] = list(TOOL_NAMES)
    limits: ExecutionLimits = ExecutionLimits()
    worker: WorkerSettings = WorkerSettings()


class Root(Section):
    root: Text = Field(repr=False)
    options: dict[str, Annotated[Any, BeforeValidator(_expanded)]] = Field({}, repr=False)


class ObjectStorage(Section):
    workspaces: Annotated[Root, _short_for("root")] | None = None


class DatabaseConfig(Section):
    url: Text = Field(repr=False)


class SandboxChoice(Section):
    provider: Annotated[Literal["bubblewrap", "docker", "local"], Word]
    image: Text | None = None


class Infrastructure(Section):
    database: Annotated[DatabaseConfig, _short_for("url")] | None = None
    object_storage: ObjectStorage = ObjectStorage()
    sandbox: Annotated[SandboxChoice, _short_for("provider")] | None = None


class AgentConfig(Section):
    tool_names: list[Annotated[str, AfterValidator(_agents_tool)]] = []


class Config(Section):
    environment: Annotated[str, Word] = "production"
    execution_workspaces: Feature = Feature()
    infrastructure: Infrastructure = Infrastructure()
    agents: dict[str, AgentConfig] = {}

    def tools_of(self, agent: str | None) -> list[str]:
        enabled = self.execution_workspaces.tools
        if agent is None:
            return enabled
        if agent not in self.agents:
            known = ", ".join(self.agents) or "none"
            raise ExecutionConfigError(f"There is no agent {agent!r} in `agents`. It has: {known}")
        return [name for name in enabled if TOOL_PREFIX + name in self.agents[agent].tool_names]


class Deployment(Section):
    """A configuration that passed the start-up checks."""

    config: Config
    root: Root
    database_url: str | None = Field(None, repr=False)
    sandbox: SandboxChoice


def load_deployment(source: ConfigSource) -> Deployment:
    """From a YAML, JSON or TOML file, or from its content as a mapping."""
    if isinstance(source, Mapping):
        name, folder, content = "The configuration", Path.cwd(), source
    else:
        path = expanded(source)
        name, folder, content = str(path), path.absolute().parent, config_file.read(path)
    try:
        return _checked(Config.model_validate(content), folder)
    except ValidationError as error:
        raise ExecutionConfigError(f"{name}: {problems(error)}") from None
    except ValueError as error:
        raise ExecutionConfigError(f"{name}: {error}") from None


def _checked(config: Config, folder: Path) -> Deployment:
    root, sandbox = config.infrastructure.object_storage.workspaces, config.infrastructure.sandbox
    database = config.infrastructure.database
    if not config.execution_workspaces.enabled:
        raise ValueError("execution workspaces are off; set executionWorkspaces.enabled to true")
    if root is None:
        raise ValueError(
            "infrastructure.objectStorage.workspaces is missing: "
            "name a folder or URL that the agents and the workers share"
        )
    if sandbox is None:
        raise ValueError("infrastructure.sandbox is missing: name bubblewrap, docker or local")
    if sandbox.provider == "docker" and not (sandbox.image or "").strip():
        raise ValueError("infrastructure.sandbox.image is missing, which docker needs")
    if sandbox.provider != "docker" and sandbox.image:
        raise ValueError(f"infrastructure.sandbox.image is for docker, not for {sandbox.provider}")
    if sandbox.provider == "local" and config.environment != "development":
        raise ValueError("the sandbox `local` isolates nothing, so environment must be development")
    if database and not is_postgres_url(database.url):
        raise ValueError("infrastructure.database.url must start with postgresql://")
    if "://" not in root.root:
        root = root.model_copy(update={"root": str(folder / expanded(root.root))})
    elif database is None:
        raise ValueError("infrastructure.database is missing, which a root at a URL needs")
    return Deployment(
        config=config, root=root, database_url=database.url if database else None, sandbox=sandbox
    )
