"""A site, from its folder. Arguments beat the environment, which beats files."""

import os
import re
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from workbench.harness.contract.documents import Principal
from workbench.harness.errors import ConfigurationError
from workbench.harness.site import principal
from workbench.harness.site.agent_list import HTTP_URL, AgentEntry, read_agent_list
from workbench.harness.site.principal import Publisher
from workbench.harness.site.profile import Profile
from workbench.harness.site.sources import Sources, read_sources
from workbench.util.extras import needs
from workbench.values.paths import expanded

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Site:
    folder: Path
    principal: Principal
    profile: Profile
    agents_file: Path
    agents: list[AgentEntry]
    sources: Sources = field(repr=False)
    runs_dir: Path
    write_crate: bool
    settings: dict[str, str] = field(repr=False)
    publisher: Publisher | None = None


def read_settings(folder: Path) -> dict[str, str]:
    settings = dict(os.environ)
    if not (named := settings.get("DD_CONFIG_DIR")):
        return settings
    if not (place := folder / expanded(named)).is_dir():
        raise ConfigurationError(f"DD_CONFIG_DIR: {place} is not a folder.")
    files = (place / name for name in ("agents.env", "app.env"))
    return {k: v for file in files if file.exists() for k, v in _read_env(file).items()} | settings


def _read_env(path: Path) -> dict[str, str]:
    with needs("harness", "DD_CONFIG_DIR"):
        from dotenv.parser import parse_stream

    try:
        lines = list(parse_stream(StringIO(path.read_text("utf-8-sig"))))
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigurationError(f"{path} can't be read as UTF-8: {error}.") from None
    for line in lines:
        if line.error or (line.key and line.value is None):
            raise ConfigurationError(f"{path}: line {line.original.line} is not NAME=VALUE.")
    return {line.key: line.value or "" for line in lines if line.key}


def agents_file(folder: Path, settings: dict[str, str]) -> Path:
    return folder / expanded(settings.get("DD_AGENTS_CONFIG") or "agents.yaml")


def is_site(folder: PathLike = ".") -> bool:
    settings = read_settings(Path(folder))
    return bool(settings.get("DD_AGENTS_CONFIG")) or agents_file(Path(folder), settings).exists()


def site_sources(folder: Path, settings: dict[str, str]) -> Sources:
    """A site needs no sources, but a file that it names must be there."""
    named = settings.get("DD_SOURCES_CONFIG")
    path = folder / expanded(named or "sources.yaml")
    return read_sources(path) if named or path.exists() else {}


def load_site(
    folder: PathLike = ".",
    *,
    profile: PathLike | None = None,
    acting_for_id: str | None = None,
    acting_for_name: str | None = None,
    runs_dir: PathLike | None = None,
    write_crate: bool | None = None,
) -> Site:
    """Relative paths start from `folder`."""
    folder = expanded(folder)
    if not is_site(folder):
        raise ConfigurationError(
            f"{folder.resolve()} has no agents.yaml. `workbench init FOLDER` writes a site."
        )
    settings = read_settings(folder)
    flags = {principal.ID: acting_for_id, principal.NAME: acting_for_name}
    settings |= {key: value for key, value in flags.items() if value is not None}
    crate = settings.get("DD_WRITE_CRATE") or "1"
    if crate not in ("0", "1"):
        raise ConfigurationError(f"DD_WRITE_CRATE must be 1 or 0, not {crate!r}.")
    if (url := settings.get("DD_HARNESS_URL")) and not re.fullmatch(HTTP_URL, url):
        raise ConfigurationError("DD_HARNESS_URL must be an http or https address.")
    listing = agents_file(folder, settings)
    policy = profile or settings.get("DD_PROFILE") or "profiles/default.yaml"
    return Site(
        folder.resolve(),
        principal.read_principal(settings),
        Profile.read(folder / expanded(policy)),
        listing.resolve(),
        read_agent_list(listing, settings),
        site_sources(folder, settings),
        (folder / expanded(runs_dir or settings.get("DD_RUNS_DIR") or "runs")).resolve(),
        crate == "1" if write_crate is None else write_crate,
        settings,
        principal.read_publisher(settings),
    )
