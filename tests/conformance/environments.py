"""The environments that frameworks are tested in, since they conflict with each other.

`python -m tests.conformance.environments FOLDER` makes them with uv, and the conformance test
finds them by `WORKBENCH_TEST_ENVIRONMENTS=FOLDER`.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from workbench.integrations.catalog import BUILT_IN

ROOT = Path(__file__).parents[2]
CLAIMED = {
    Requirement(each.requirement).name: each.requirement for each in BUILT_IN if each.requirement
}


class Environment(NamedTuple):
    programs: str
    packages: str
    instrumentors: str = ""
    oldest: str = ""
    """Those that are installed in the first release which their integration claims."""
    before: str | None = None
    """A date. Old frameworks get other packages as they were then, unless Workbench needs newer."""


ENVIRONMENTS = {
    "newest": Environment(
        "smolagents dspy llama_index google strands agent_framework mcp litellm",
        "smolagents[openai] dspy llama-index-llms-openai google-adk strands-agents "
        "agent-framework-openai mcp litellm boto3",
        "smolagents dspy llama-index google-adk google-genai strands-agents agent-framework mcp "
        "litellm openai",
    ),
    "newest-crewai": Environment(
        "crewai autogen",
        "crewai litellm autogen-agentchat autogen-ext[openai,mcp]",
        "crewai autogen-agentchat litellm openai",
    ),
    "newest-sdks": Environment(
        "pydantic_ai langchain openai_agents sdks http",
        "pydantic-ai-slim[openai,anthropic] langchain langchain-openai openai-agents boto3 aiohttp "
        "httpx requests",
        "langchain openai-agents openai",
    ),
    "oldest": Environment(
        "smolagents dspy llama_index strands autogen mcp litellm",
        "smolagents[openai] llama-index-llms-openai autogen-agentchat autogen-ext[openai,mcp] "
        # With later ones, the tools of this LlamaIndex cannot wait for an event.
        "llama-index-workflows<2.9",
        oldest="smolagents dspy llama-index-core strands-agents autogen-core mcp litellm",
        before="2025-11-01",
    ),
    "oldest-google": Environment(
        "google langchain",
        "litellm langchain-openai langgraph",
        oldest="google-adk google-genai langchain-core langgraph-checkpoint",
        before="2025-11-25",
    ),
    "oldest-crewai": Environment("crewai", "litellm", oldest="crewai", before="2025-12-01"),
    "oldest-agents": Environment(
        "openai_agents agent_framework",
        "agent-framework-openai",
        oldest="openai-agents agent-framework-core",
    ),
    "oldest-pydantic-ai": Environment(
        "pydantic_ai", "pydantic-ai-slim[openai,anthropic]", oldest="pydantic-ai-slim"
    ),
    "oldest-sdks": Environment(
        "sdks http", "boto3 requests", oldest="httpx httpx2 aiohttp urllib3 openai anthropic"
    ),
}


def make(folder, environment):
    wanted = environment.packages.split()
    wanted += [
        f"openinference-instrumentation-{name}" for name in environment.instrumentors.split()
    ]
    wanted += [CLAIMED[name].replace(">=", "==") for name in environment.oldest.split()]
    subprocess.run(
        ["uv", "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True
    )
    install = ["uv", "pip", "install", "--quiet", "--python", folder / "bin" / "python"]
    if environment.before:
        subprocess.run([*install, "--exclude-newer", environment.before, *wanted], check=True)
    subprocess.run([*install, "--editable", ROOT, *wanted], check=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or ENVIRONMENTS:
        make(Path(sys.argv[1]) / name, ENVIRONMENTS[name])
