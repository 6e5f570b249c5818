"""The MCP client. A replay connects to the server as usual, and is served its tools' results."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from workbench.calls.message_shapes import plain_result
from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import FrameworkTool
from workbench.integrations.http.screening import running_mcp_tools
from workbench.interop.bridge import BRIDGE

_relayed = Counter[str]()


def install(integration: Integration) -> None:
    integration.patch(import_module("mcp").ClientSession, "call_tool", _call_tool)
    # Each request of a handshake would be a trace of its own.
    BRIDGE.left_out["mcp-python-sdk"] = lambda span: not span.parent and "MCP send" in span.name


@contextmanager
def _counted(counter: Counter[str], name: str) -> Iterator[None]:
    counter[name] += 1
    try:
        yield
    finally:
        counter[name] -= 1


def relayed(name: str) -> Any:
    """For a framework's call that reaches the client through a queue, without its context."""
    return _counted(_relayed, name)


class _Use(FrameworkTool):
    hides_errors = False

    def is_part_of(self, outer: Any) -> bool:
        """A framework may put the server's name before the tool's."""
        return bool(outer.tool.replace("-", "_").endswith(self.tool.replace("-", "_")))

    def shown(self, result: Any) -> Any:
        blocks = [
            each.model_dump(mode="json", exclude_none=True)
            for each in getattr(result, "content", ())
        ]
        return plain_result(blocks) if blocks else result

    def failure_in(self, result: Any) -> str | None:
        failed = getattr(result, "is_error", None) or getattr(result, "isError", None)
        return str(self.shown(result)) if failed else None

    def from_override(self, value: Any) -> Any:
        if hasattr(value, "content"):
            return value
        text = (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )
        content = {"content": [{"type": "text", "text": text}]}
        return import_module("mcp.types").CallToolResult.model_validate(content)


async def _call_tool(
    method: Callable[..., Any],
    session: Any,
    /,
    name: str,
    arguments: Any = None,
    *rest: Any,
    **options: Any,
) -> Any:
    answers = {"(answers)": options["input_responses"]} if options.get("input_responses") else {}
    call = _Use(name, {**(arguments or {}), **answers})

    async def real() -> Any:
        given = {k: v for k, v in call.arguments.items() if k not in answers}
        with _counted(running_mcp_tools, name):
            return await method(
                session, name, given if call.is_changed else arguments, *rest, **options
            )

    return await (real() if _relayed[name] else call.arun(real))
