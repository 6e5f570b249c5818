"""Runs a real Inspect AI evaluation with a scripted model, and writes its log in both formats."""

import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.agent import agent, as_tool
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolError, tool

MODEL = "mockllm/model"
LONG = "Too large. " * 30


@tool
def add():
    async def execute(x: int) -> int:
        """Adds one.

        Args:
            x: A number.
        """
        raise ToolError(LONG)

    return execute


@agent
def helper():
    async def execute(state):
        """Helps."""
        state.output = await get_model().generate(state.messages)
        state.messages.append(state.output.message)
        return state

    return execute


def main(folder):
    outputs = [
        ModelOutput.for_tool_call(MODEL, "add", {"x": 1}),
        ModelOutput.for_tool_call(MODEL, "helper", {"input": "help"}),
        ModelOutput.from_content(MODEL, "try 2"),
        ModelOutput.from_content(MODEL, "2"),
    ]
    for output in outputs:
        output.usage = ModelUsage(
            input_tokens=10, input_tokens_cache_read=5, output_tokens=2, total_tokens=17
        )
    # The script has run out by the second sample, which therefore fails.
    samples = [Sample("1 + 1?", target="2"), Sample("2 + 2?", target="4")]
    solver = [use_tools(add(), as_tool(helper())), generate()]
    (log,) = eval(
        Task(samples, solver=solver, scorer=includes(), name="sums"),
        model=get_model(MODEL, custom_outputs=outputs),
        log_dir=str(folder),
        display="none",
        max_samples=1,
        fail_on_error=False,
    )
    write_eval_log(read_eval_log(log.location), str(folder / "log.json"), format="json")
    Path(log.location).rename(folder / "log.eval")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
