"""What an agent declares about itself, in its card."""

from functools import cached_property
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workbench.harness.contract.documents import NAMESPACE, Document, Hash, Json, Mode, Text
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.numbers import whole_numbers
from workbench.harness.errors import brief
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from jsonschema_rs import Draft7Validator

SPEC_EXTENSION = f"{NAMESPACE}/a2a/agent-spec/v0"

Name = Annotated[str, Field(pattern=r"^[\w][\w.+:/@-]*$", max_length=200)]
_SHOWN_FAULTS = 5


class Derivation(Document):
    """How a field of a payload is made."""

    how: Literal["template", "model", "lexical", "registry"]
    recorded_in: Text | None = None


class ClassSchema(Document):
    digest: Hash
    json_schema: Json

    @cached_property
    def validator(self) -> Draft7Validator:
        # Offline, or a card could make the harness fetch any address.
        return Draft7Validator(self.json_schema, offline=True)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if digest(self.json_schema) != self.digest:
            # A card that went through protobuf has 1.0 for each 1.
            self.json_schema = whole_numbers(self.json_schema)
            if digest(self.json_schema) != self.digest:
                raise ValueError("the schema does not match its digest")
        if "draft-07" not in str(self.json_schema.get("$schema", "draft-07")):
            raise ValueError("the schema is not Draft 7")
        try:
            self.validator  # noqa: B018
        except Exception as error:
            raise ValueError(f"the schema is invalid: {str(error).splitlines()[0]}") from None
        if not self.requires("schema_class"):
            raise ValueError("the schema must require schema_class")
        return self

    def requires(self, key: str) -> bool:
        return key in self.json_schema.get("required", ())

    def faults(self, value: Json) -> str:
        """Empty if the value fits."""
        return "; ".join(
            f"{'.'.join(map(str, fault.instance_path))}: {brief(fault.message)}".removeprefix(": ")
            for fault in islice(self.validator.iter_errors(value), _SHOWN_FAULTS)
        )


class AgentSpec(Document):
    """The `params` of the card's extension."""

    agent_id: Name
    version: Name
    description: str
    action_class: Text
    accepts: Annotated[list[Text], Field(min_length=1)]
    payload: Text | None = None
    grounding_mode: Mode
    contract_version: Text
    schemas: dict[str, ClassSchema]
    derivations: dict[str, Derivation] = Field({})

    @model_validator(mode="after")
    def _has_its_schemas(self) -> Self:
        for name in filter(None, [*self.accepts, self.payload]):
            if name not in self.schemas:
                raise ValueError(f"schemas lacks {name}")
        if self.payload and not self.schemas[self.payload].requires("grounded_on"):
            raise ValueError(f"the schema of {self.payload} must require grounded_on")
        return self

    def to_json(self) -> Json:
        return super().to_json() | {"payload": self.payload}
