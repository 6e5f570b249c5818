"""`agents.yaml`: where the agents are. Their ids come from their cards."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from workbench.harness.contract.documents import Document, Text
from workbench.harness.errors import ConfigurationError
from workbench.harness.files import or_empty, read_configuration

HTTP_URL = r"^https?://[^\s/@?#]+(/[^\s?#]*)?$"

_Limit = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=False)]


def _like(pattern: str, described: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {described}")
        return text

    return AfterValidator(checked)


_Url = Annotated[str, _like(HTTP_URL, "like http://127.0.0.1:8101, with no user or query")]
_Start = Annotated[str, _like(r".+:\w+", "file.py:name or module:name, with the function's name")]


class AgentEntry(Document):
    url: _Url | None = None
    start: _Start | None = None
    """`module:name` or `file.py:name`: an agent of the kit, which the harness starts and stops."""
    name: Text | None = None
    timeout_s: _Limit = 60
    max_reply_mib: _Limit = 16
    token_env: Text | None = None

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if self.url is None and self.start is None:
            raise ValueError("url is missing (or start, for an agent that the harness starts)")
        if self.start and (self.url or self.token_env):
            raise ValueError("start takes neither url nor token_env")
        return self

    @property
    def key(self) -> str:
        return self.name or self.url or self.start or ""


class _AgentsFile(Document):
    agents: Annotated[list[AgentEntry], or_empty(list)]


def read_agent_list(path: Path, settings: Mapping[str, str]) -> list[AgentEntry]:
    entries = read_configuration(path, _AgentsFile)[0].agents
    keys = set()
    for index, entry in enumerate(entries):
        if entry.key in keys:
            raise ConfigurationError(f"{path}: agents.{index}: {entry.key} is a duplicate.")
        keys.add(entry.key)
        if entry.token_env and not settings.get(entry.token_env):
            raise ConfigurationError(f"{path}: agents.{index}.token_env: {entry.token_env} unset.")
    return entries
