"""Frameworks whose agents and tools need a few hooks each. Their models are seen on the wire."""

import importlib
from typing import ClassVar

from workbench.integrations.base import Integration

_OPENINFERENCE = "openinference.instrumentation."


class _Framework(Integration):
    covers = "agents, models, tools"
    hooks: ClassVar[str | None] = None
    """The module of this package that patches it."""

    def install(self) -> None:
        if self.hooks:
            importlib.import_module(f"{__name__}.{self.hooks}").install(self)


class Smolagents(_Framework):
    name = module = hooks = "smolagents"
    requirement = "smolagents>=1.20"
    scopes = (f"{_OPENINFERENCE}smolagents",)


class DSPy(_Framework):
    name, module, hooks = "DSPy", "dspy", "dspy"
    requirement = "dspy>=3"
    scopes = (f"{_OPENINFERENCE}dspy",)


class LlamaIndex(_Framework):
    name, module, hooks = "LlamaIndex", "llama_index.core", "llama_index"
    requirement = "llama-index-core>=0.14.6"
    scopes = (f"{_OPENINFERENCE}llama_index",)
    private_names = tuple(
        f"llama_index.core.retrievers:BaseRetriever.{name}" for name in ("_retrieve", "_aretrieve")
    )


class CrewAI(_Framework):
    name, module, hooks = "CrewAI", "crewai", "crewai"
    requirement = "crewai>=1.6"
    scopes = (f"{_OPENINFERENCE}crewai",)


class GoogleADK(_Framework):
    name, module, hooks = "Google ADK", "google.adk", "google_adk"
    requirement = "google-adk>=1.18"
    scopes = ("gcp.vertex.agent", f"{_OPENINFERENCE}google_adk")


class GoogleGenAI(_Framework):
    name, module, hooks = "google-genai", "google.genai", "google_genai"
    requirement = "google-genai>=1.45"
    private_names = tuple(
        f"google.genai._extra_utils:invoke_function_from_dict_args{end}" for end in ("", "_async")
    )


class Strands(_Framework):
    name, module, hooks = "Strands", "strands", "strands"
    requirement = "strands-agents>=1.14"
    scopes = ("strands.",)
    private_names = ("strands.types._events:ToolResultEvent",)


class AutoGen(_Framework):
    name, module, hooks = "AutoGen", "autogen_core", "autogen"
    requirement = "autogen-core>=0.7.1"
    scopes = ("autogen", f"{_OPENINFERENCE}autogen")


class AgentFramework(_Framework):
    name, module, hooks = "Microsoft Agent Framework", "agent_framework", "agent_framework"
    requirement = "agent-framework-core>=1.10"
    scopes = ("agent_framework",)
    private_names = ("agent_framework:FunctionTool._invoke_function",)


class MCPClient(_Framework):
    name, module, hooks = "MCP client", "mcp", "mcp"
    requirement = "mcp>=1.12"
    covers = "tools"

    def is_framework(self, module: object) -> bool:
        return hasattr(module, "__path__") and hasattr(module, "ClientSession")


class LiteLLM(_Framework):
    name, module = "LiteLLM", "litellm"
    requirement = "litellm>=1.75"
    covers = "models"


FRAMEWORKS = (
    *(Smolagents, DSPy, LlamaIndex, CrewAI, GoogleADK, GoogleGenAI),
    *(Strands, AutoGen, AgentFramework, MCPClient, LiteLLM),
)
