"""Pydantic AI. A capability can't be added to every agent, so its public methods are wrapped."""

from contextlib import ExitStack

from workbench.integrations.base import Integration


class PydanticAI(Integration):
    name = "Pydantic AI"
    module = "pydantic_ai"
    covers = "agents, models, tools"
    requirement = "pydantic-ai-slim>=2.82"
    private_names = ("pydantic_ai:Agent._instrument_default",)

    def install(self) -> None:
        from workbench.integrations.pydantic_ai import models, tools

        models.install()
        tools.install()

    def trace(self, until: ExitStack) -> None:
        from workbench.integrations.pydantic_ai import spans

        spans.trace(until)
