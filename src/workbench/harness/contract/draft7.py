"""Draft 7 JSON Schemas from Pydantic models."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from workbench.harness.contract.documents import Json
from workbench.harness.contract.numbers import whole_numbers


class _Draft7(GenerateJsonSchema):
    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        made = super().tuple_schema(schema)
        if "prefixItems" in made:
            if "items" in made:
                made["additionalItems"] = made["items"]
            made["items"] = made.pop("prefixItems")
        return made

    def field_is_required(self, field: Any, total: bool) -> bool:
        # A null is left out of what an agent writes.
        omitted = self.mode == "serialization" and _may_be_none(field.get("schema", {}))
        return not omitted and super().field_is_required(field, total)


def _may_be_none(schema: Any) -> bool:
    return schema.get("type") in ("nullable", "none", "any")


def draft7(model: type[BaseModel], mode: JsonSchemaMode = "validation") -> Json:
    made = model.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_Draft7, mode=mode
    )
    definitions = made.pop("$defs", {})
    if "$ref" in made:  # The model holds itself.
        made = dict(definitions[made["$ref"].rpartition("/")[2]])
    if definitions:
        made["definitions"] = definitions
    schema: Json = whole_numbers({"$schema": "http://json-schema.org/draft-07/schema#", **made})
    return schema
