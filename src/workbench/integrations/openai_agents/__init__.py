"""The OpenAI Agents SDK. Its requests to models are the OpenAI SDK's."""

from contextlib import ExitStack

from workbench.integrations.base import Integration


class OpenAIAgents(Integration):
    name = "OpenAI Agents SDK"
    module = "agents"
    covers = "agents, models, tools"
    requirement = "openai-agents>=0.19"
    private_names = (
        "agents.run_internal.tool_execution:_invoke_function_tool_with_metadata",
        "agents.run_internal.tool_actions:ComputerAction._execute_action_and_capture",
        "agents.tool:_FunctionToolInvocationResult",
    )

    def is_framework(self, module: object) -> bool:
        return hasattr(module, "set_tracing_disabled")

    def install(self) -> None:
        from workbench.integrations.openai_agents import (
            built_in_tools,
            function_tools,
            sessions,
            spans,
        )

        sessions.install()
        function_tools.install()
        built_in_tools.install()
        spans.install()

    def trace(self, until: ExitStack) -> None:
        from workbench.integrations.openai_agents import spans

        spans.trace(until)
