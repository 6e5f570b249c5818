"""The functions that Anthropic's tool runner calls."""

from collections.abc import Callable
from typing import Any

from anthropic.lib import tools

from workbench.calls.call import Attributes
from workbench.calls.kinds import ToolCall
from workbench.util.patching import patch


class _RunnerCall(ToolCall):
    """The runner's own spans leave out the content. It would hand an abort to the model."""

    is_always_traced = is_watched = False

    def supplement(self) -> Attributes:
        return {"input": self.arguments}

    def supplement_result(self, result: Any) -> Attributes:
        return {"output": result}


def install() -> None:
    def call(method: Callable[..., Any], tool: Any, input: Any) -> Any:
        call = _RunnerCall(tool.name, input, code=tool.func)
        run = call.arun if isinstance(tool, tools.BetaAsyncFunctionTool) else call.run
        return run(lambda: method(tool, call.arguments))

    patch(tools.BetaFunctionTool, "call", call)
    patch(tools.BetaAsyncFunctionTool, "call", call)
