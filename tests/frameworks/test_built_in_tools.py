from unittest.mock import Mock, create_autospec

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.retrievers import BaseRetriever
from langchain_core.vectorstores import InMemoryVectorStore
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from tests.frameworks.programs import outline, spans_of
from workbench import ReplayMiss

CALLS = {
    "shell": {"type": "shell_call", "action": {"commands": ["ls"]}},
    "local_shell": {
        "type": "local_shell_call",
        "action": {"type": "exec", "command": ["ls"], "env": {}},
    },
    "sql": {"type": "custom_tool_call", "name": "sql", "input": "select 1"},
    "apply_patch": {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}},
    "computer": {
        "type": "computer_call",
        "action": {"type": "screenshot"},
        "pending_safety_checks": [],
    },
}


def tool_of(name, code, **options):
    if name == "computer":
        screen = create_autospec(agents.Computer, instance=True)
        screen.screenshot = code
        return agents.ComputerTool(screen)
    return {
        "shell": lambda: agents.ShellTool(executor=code, **options),
        "local_shell": lambda: agents.LocalShellTool(code),
        "sql": lambda: agents.CustomTool("sql", "Query.", code),
        "apply_patch": lambda: agents.ApplyPatchTool(Mock(delete_file=code), **options),
    }[name]()


async def outputs_of(name, tool, hooks=None):
    item = {"id": "i1", "call_id": "c1", "status": "completed"} | CALLS[name]
    steps = [[TypeAdapter(ResponseOutputItem).validate_python(item)], [assistant_message("Done")]]
    agent = agents.Agent("worker", model=ScriptedModel(steps), tools=[tool])
    result = await agents.Runner.run(agent, "Go", hooks=hooks)
    if result.interruptions:
        state = result.to_state()
        state.approve(result.interruptions[0])
        result = await agents.Runner.run(agent, state, hooks=hooks)
    return [each.output for each in result.new_items if each.type == "tool_call_output_item"]


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in CALLS]
    + [(name, {"needs_approval": True}) for name in ("shell", "apply_patch")],
)
async def test_the_agents_sdks_own_tools_replay(wb, name, options):
    class Hooks(agents.RunHooks):
        async def on_tool_end(self, context, agent, ended, result):
            heard.append(ended is tool)

    heard, code = [], Mock(return_value="c2Vlbg==")
    tool = tool_of(name, code, **options)
    with wb.record("live") as run:
        outputs = await outputs_of(name, tool, Hooks())
    assert "c2Vlbg==" in outputs[0]
    with wb.replay(run) as again:
        assert await outputs_of(name, tool, Hooks()) == outputs
    assert (code.call_count, heard) == (1, [True, True])
    assert len(again.report().served) == 1
    spans = run.spans(kind="tool")
    assert len(spans[spans.output.notna()]) == 1


@pytest.fixture
def library():
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
    store.add_documents([Document("Rain in Oslo", id="1", metadata={"page": 3})])
    return store


async def test_a_retriever_replays(wb, library):
    retriever = library.as_retriever()
    with wb.record("live") as run:
        found = [retriever.invoke("rain"), await retriever.ainvoke("Oslo")]
    library.delete(["1"])
    with wb.replay(run) as again:
        assert [retriever.invoke("rain"), await retriever.ainvoke("Oslo")] == found
    assert found[0][0].metadata == {"page": 3}
    assert list(again.spans().kind) == list(run.spans().kind) == ["retriever"] * 2
    with pytest.raises(ReplayMiss, match="search_kwargs"), wb.replay(run):
        library.as_retriever(search_kwargs={"k": 1}).invoke("rain")


def test_a_retriever_that_was_not_recorded_is_a_miss(wb, library):
    with wb.record("earlier") as run:
        wb.emit("searched")
    with pytest.raises(ReplayMiss), wb.replay(run):
        library.as_retriever().invoke("rain")


async def test_what_a_retriever_does_nests_in_its_span(wb):
    class Shelf(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            with wb.span("look"):
                return []

    Shelf().invoke("rain")
    await Shelf().ainvoke("rain")
    assert [outline(span) for span in spans_of(wb.run) if not span.parent] == [
        {"Shelf": ["look"]}
    ] * 2
