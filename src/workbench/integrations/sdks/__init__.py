"""The OpenAI and Anthropic SDKs, whose requests are calls of the HTTP library below them."""

import sys

from workbench.integrations.base import Integration


class _Sdk(Integration):
    def install(self) -> None:
        from workbench.integrations.sdks import clients

        clients.install(sys.modules[self.module])


class OpenAISdk(_Sdk):
    name = "OpenAI SDK"
    module = "openai"
    covers = "models"
    requirement = "openai>=1.5"


class AnthropicSdk(_Sdk):
    name = "Anthropic SDK"
    module = "anthropic"
    covers = "agents, models, tools"
    requirement = "anthropic>=0.40"

    def install(self) -> None:
        super().install()
        if hasattr(sys.modules[self.module], "beta_tool"):
            from workbench.integrations.sdks import tool_runner

            tool_runner.install()
