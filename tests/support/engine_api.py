"""Checks requests and answers against Docker's own specification of the Engine API.

This is stricter than an engine, which ignores what it does not know: a misspelt field is an error.
"""

import os
import re
from functools import cache
from pathlib import Path

import yaml
from jsonschema import Draft4Validator

from tests.support.needs import missing

PACKAGE = "golang-github-docker-docker-dev"
SPEC = Path(
    os.environ.get("WORKBENCH_TEST_DOCKER_SPEC")
    or "/usr/share/gocode/src/github.com/docker/docker/api/swagger.yaml"
)
_IN_A_QUERY = {"boolean": "^(?i:0|1|true|false)$", "integer": r"^-?\d+$"}


@cache
def _spec():
    if not SPEC.is_file():
        missing(f"The Engine API's swagger.yaml (from Debian's {PACKAGE})")
    return yaml.load(SPEC.read_bytes(), yaml.CSafeLoader)


def version():
    return _spec()["info"]["version"]


def _closed(schema):
    """With its references and `allOf` written out, and no room for a field that it doesn't name."""
    if "$ref" in schema:
        return _closed(_spec()["definitions"][schema["$ref"].rpartition("/")[2]])
    closed = {key: schema[key] for key in ("type", "enum", "pattern", "minimum") if key in schema}
    closed |= {k: _closed(schema[k]) for k in ("items", "additionalProperties") if k in schema}
    fields = {name: _closed(each) for name, each in schema.get("properties", {}).items()}
    for part in schema.get("allOf", ()):
        fields |= _closed(part)["properties"]
    if fields:
        closed |= {"type": "object", "properties": fields, "additionalProperties": False}
    return closed


def _without_nulls(value):
    """The SDK sends null for what it was not given, which an engine takes as absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _as_text(parameter):
    pattern = _IN_A_QUERY.get(parameter["type"])
    return {"pattern": pattern} if pattern else parameter


class Operation:
    def __init__(self, described):
        self.id = described["operationId"]
        parameters = described.get("parameters", ())
        query = {each["name"]: _as_text(each) for each in parameters if each["in"] == "query"}
        body = [_closed(each["schema"]) for each in parameters if each["in"] == "body"]
        self._query = {"properties": query, "additionalProperties": False}
        self._body = body[0] if body else {"type": "null"}
        self._answers = described["responses"]

    def _check(self, schema, value):
        for error in Draft4Validator(schema).iter_errors(_without_nulls(value)):
            raise ValueError(f"{self.id}: {error.json_path}: {error.message}")

    def check_request(self, query, body):
        self._check(self._query, query)
        self._check(self._body, body)

    def check_answer(self, status, body):
        """It may leave fields out."""
        if status not in self._answers:
            raise ValueError(f"{self.id} never answers {status}")
        if body is not None:
            self._check(_closed(self._answers[status]["schema"]), body)


@cache
def _operation(route, method):
    return Operation(_spec()["paths"][route][method])


def check(method, path, query, body):
    """The operation, and the parts of its path. Raises `ValueError` if it breaks the API."""
    path = path.removeprefix(_spec()["basePath"])
    for route, methods in _spec()["paths"].items():
        # An image's name may hold slashes.
        pattern = route.replace("{id}", "([^/]+)").replace("{name}", "(.+)")
        if method.lower() in methods and (found := re.fullmatch(pattern, path)):
            operation = _operation(route, method.lower())
            operation.check_request(query, body)
            return operation, found.groups()
    raise ValueError(f"There is no operation {method} {path}")
