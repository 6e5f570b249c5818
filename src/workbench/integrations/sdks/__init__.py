"""The OpenAI and Anthropic SDKs, whose clients' HTTP requests are calls."""

import sys

from workbench.integrations.base import Integration


class _Sdk(Integration):
    def install(self) -> None:
        from workbench.integrations.sdks import clients

        clients.install(sys.modules[self.module])


class OpenAISdk(_Sdk):
    name = "OpenAI SDK"
    module = "openai"
    requirement = "openai>=1"
    private_names = ("httpx2:Client._transport_for_url",)


class AnthropicSdk(_Sdk):
    name = "Anthropic SDK"
    module = "anthropic"
    requirement = "anthropic>=0.40"
    private_names = OpenAISdk.private_names

    def install(self) -> None:
        from workbench.integrations.sdks import tool_runner

        super().install()
        tool_runner.install()
