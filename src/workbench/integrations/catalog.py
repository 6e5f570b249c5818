"""The integrations of this process: the built-in ones, and those that packages add."""

import functools
import logging

from workbench.integrations.base import Integration, integrations
from workbench.integrations.frameworks import FRAMEWORKS
from workbench.integrations.http import Aiohttp, Httpx, Httpx2, Urllib, Urllib3
from workbench.integrations.langchain import LangChain, LangGraphCheckpoints, LangGraphStores
from workbench.integrations.openai_agents import OpenAIAgents
from workbench.integrations.pydantic_ai import PydanticAI
from workbench.integrations.sdks import AnthropicSdk, OpenAISdk

logger = logging.getLogger(__name__)

ENTRY_POINTS = "workbench.integrations"
BUILT_IN = (
    *(
        PydanticAI,
        OpenAIAgents,
        LangChain,
        LangGraphCheckpoints,
        LangGraphStores,
        OpenAISdk,
        AnthropicSdk,
    ),
    *FRAMEWORKS,
    *(Httpx, Httpx2, Aiohttp, Urllib3, Urllib),
)


@functools.cache
def install_integrations() -> None:
    from importlib.metadata import entry_points

    for built_in in BUILT_IN:
        if built_in.name not in integrations:
            built_in.register()
    for point in entry_points(group=ENTRY_POINTS):
        try:
            point.load().register()
        except Exception as error:
            logger.warning("The integration %s can't be loaded", point.name, exc_info=True)
            integrations[point.name] = _Broken(point.name, f"{type(error).__name__}: {error}")


def uninstalled() -> str:
    """Which imported frameworks make no `Call`s, and why."""
    failed = (each for each in integrations.values() if each.failure and not each.is_installed)
    return "; ".join(f"{each.name} ({each.failure})" for each in failed)


class _Broken(Integration):
    def __init__(self, name: str, failure: str) -> None:
        super().__init__()
        vars(self).update(name=name, failure=failure)

    def activate(self, *, traces: bool) -> None:
        """There is nothing to switch on."""
