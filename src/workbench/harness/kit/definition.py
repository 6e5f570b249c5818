"""`@agent`: a typed function, and the spec that follows from its types."""

import asyncio
import inspect
import os
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ValidationError

from workbench.harness.contract.documents import CONTRACT_VERSION, Json, Mode, Ref
from workbench.harness.contract.draft7 import draft7
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.spec import AgentSpec
from workbench.harness.errors import HarnessError, faults
from workbench.util.awaiting import LoopThread

TOKEN_VARIABLE = "DD_AGENT_TOKEN"


def _models(hint: Any, what: str) -> list[type[BaseModel]]:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    if not all(inspect.isclass(each) and issubclass(each, BaseModel) for each in options):
        raise HarnessError(f"{what} must be annotated with a Pydantic model.")
    return list(options)


def _class_schema(model: type[BaseModel], *, is_payload: bool) -> Json:
    schema = draft7(model, "serialization" if is_payload else "validation")
    named = {"schema_class": {"type": "string", "const": model.__name__}}
    added: Json = named
    if is_payload:
        ref = {key: value for key, value in draft7(Ref).items() if key != "$schema"}
        added = named | {"grounded_on": {"type": "array", "items": ref}}
    schema["properties"] = named | schema.get("properties", {}) | added
    schema["required"] = list(dict.fromkeys([*added, *schema.get("required", [])]))
    schema.setdefault("additionalProperties", False)
    return {"digest": digest(schema), "json_schema": schema}


class Agent:
    """A function under `@agent`. Calling it calls the function."""

    def __init__(self, function: Callable[..., Any], declared: Json) -> None:
        self.function = function
        name, hints = function.__name__, get_type_hints(function)
        parameters = list(inspect.signature(function).parameters)
        if len(parameters) not in (1, 2):
            raise HarnessError(f"{name} must take its input and, if it needs one, a Call.")
        self.takes_call = len(parameters) == 2
        accepted = _models(hints.get(parameters[0]), f"The input of {name}")
        self.inputs = {model.__name__: model for model in accepted}
        returned = hints.get("return")
        outputs = [] if returned is NoneType else _models(returned, f"The result of {name}")
        if len(outputs) > 1 or any(model.__name__ in self.inputs for model in outputs):
            raise HarnessError(f"{name} must return one model, named unlike its input.")
        self.output = outputs[0] if outputs else None
        schemas = {
            model.__name__: _class_schema(model, is_payload=model is self.output)
            for model in [*accepted, *outputs]
        }
        derived = {
            "description": inspect.getdoc(function) or "",
            "accepts": list(self.inputs),
            "payload": self.output.__name__ if self.output else None,
            "contract_version": CONTRACT_VERSION,
            "schemas": schemas,
        }
        try:
            self.spec = AgentSpec.model_validate(declared | derived)
        except ValidationError as error:
            raise HarnessError(f"{name} can't be an agent: {faults(error)}.") from None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def serve(self, port: int = 0, *, token: str | None = None) -> None:
        """Listen on 127.0.0.1 until stopped. The token is `$DD_AGENT_TOKEN`, else a new one."""
        from workbench.harness.kit.serving import agent_app
        from workbench.harness.transport.listening import Listener

        listener, given = Listener(port), token or os.environ.get(TOKEN_VARIABLE)
        token = given or secrets.token_hex(24)
        told = "" if given else f", with the token {token}"
        print(f"{self.spec.agent_id} is at {listener.url}{told}", file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):
            asyncio.run(listener.serve(agent_app(self, listener.url, token)))

    @contextmanager
    def running(self) -> Iterator[tuple[str, str]]:
        """Serve on a thread for the length of the block, which gets the address and the token."""
        from workbench.harness.kit.serving import agent_app
        from workbench.harness.transport.listening import Listener

        listener, token = Listener(), secrets.token_hex(24)
        with closing(LoopThread(f"workbench-agent-{self.spec.agent_id}")) as loop:
            serving = loop.start(listener.serve(agent_app(self, listener.url, token)))
            try:
                yield listener.url, token
            finally:
                listener.stop()
                serving.result()

    def __repr__(self) -> str:
        return f"<Agent {self.spec.agent_id}@{self.spec.version}>"


def agent(
    agent_id: str,
    *,
    version: str,
    grounding: Mode,
    action_class: str = "advise",
    derivations: Mapping[str, Mapping[str, str]] | None = None,
) -> Callable[[Callable[..., Any]], Agent]:
    """Make an agent of a function, or coroutine, from one Pydantic model to another.

    The models' names are the contract's classes, and the docstring is the description. A second
    parameter gets the `Call`.
    """
    declared = {
        "agent_id": agent_id,
        "version": version,
        "grounding_mode": grounding,
        "action_class": action_class,
        "derivations": {path: dict(how) for path, how in (derivations or {}).items()},
    }
    return lambda function: Agent(function, declared)
