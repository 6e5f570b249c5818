"""The policy: which agents may run, and which of their actions need approval."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from workbench.harness.contract.documents import Document, Text
from workbench.harness.files import or_empty, read_configuration


class Rules(Document):
    profile_id: Text
    version: int = Field(default=1, strict=False)
    description: str = ""
    agents: Annotated[dict[str, Text], or_empty(dict)] = Field(default={})
    actions_requiring_approval: Annotated[list[Text], or_empty(list)] = Field(default=[])
    refuse_unresolved_evidence: bool = True

    @model_validator(mode="before")
    @classmethod
    def _all_is_enforced(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := given.keys() - cls.model_fields.keys()):
            raise ValueError(f"has keys nothing enforces: {', '.join(sorted(map(str, unknown)))}")
        return given

    @model_validator(mode="after")
    def _spells_each_class_one_way(self) -> Self:
        """Or `Deposit` would need approval, and an agent of class `deposit` run without it."""
        gated = {action.strip().casefold(): action for action in self.actions_requiring_approval}
        for agent_id, action in self.agents.items():
            alike = gated.get(action.strip().casefold())
            if alike and action not in self.actions_requiring_approval:
                raise ValueError(
                    f"actions_requiring_approval has {alike!r}, but {agent_id} is assigned "
                    f"{action!r}: spell them alike"
                )
        return self


@dataclass(frozen=True)
class Profile:
    rules: Rules
    digest: str

    @classmethod
    def read(cls, path: Path) -> Self:
        rules, data = read_configuration(path, Rules)
        return cls(rules, sha256(data).hexdigest())

    @property
    def ref(self) -> str:
        return f"profile:{self.rules.profile_id.removeprefix('profile:')}@v{self.rules.version}"
