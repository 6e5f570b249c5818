"""LangChain and LangGraph."""

import sys
from contextlib import ExitStack

from workbench.integrations.base import Integration

_MODEL = "langchain_core.language_models:BaseChatModel."


class LangChain(Integration):
    name = "LangChain and LangGraph"
    module = "langchain_core"
    covers = "agents, models, tools"
    requirement = "langchain-core>=0.3.80"
    private_names = (
        # What LangChain's documentation has subclasses implement.
        *(_MODEL + name for name in ("_generate", "_agenerate", "_stream", "_astream")),
        *(f"langchain_core.tools:BaseTool.{name}" for name in ("_run", "_arun")),
        "langchain_core.retrievers:BaseRetriever._get_relevant_documents",
        "langchain_core.retrievers:BaseRetriever._aget_relevant_documents",
        _MODEL + "_get_ls_params",
        # What no public hook replaces.
        _MODEL + "_generate_with_cache",
        _MODEL + "_agenerate_with_cache",
        "langchain_core.runnables.config:_set_config_context",
    )

    def install(self) -> None:
        from workbench.integrations.langchain import caches, models, tools

        caches.install()
        models.install()
        tools.install()

    def trace(self, until: ExitStack) -> None:
        from workbench.integrations.langchain import spans

        spans.trace(until)


class LangGraphCheckpoints(Integration):
    name = "LangGraph checkpointers"
    module = "langgraph.checkpoint.base"
    requirement = "langgraph-checkpoint>=2.1"

    def install(self) -> None:
        from workbench.integrations.langchain import checkpoints

        checkpoints.install()


class LangGraphStores(Integration):
    name = "LangGraph stores"
    module = "langgraph.store.base"
    requirement = LangGraphCheckpoints.requirement

    def install(self) -> None:
        from workbench.integrations.langchain import stores

        stores.install(self, sys.modules[self.module])
