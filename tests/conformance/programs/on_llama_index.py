from llama_index.core import Document, VectorStoreIndex
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.openai import OpenAI

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email, spans_of
from tests.conformance.programs import GPT, instrument, variant
from workbench import ReplayMiss


def llm():
    return OpenAI(GPT, max_retries=0, additional_kwargs={"stream_options": {"include_usage": True}})


async def agent(stream):
    return str(await FunctionAgent(tools=[send_email], llm=llm(), streaming=stream).run(ASKED))


async def team():
    first = FunctionAgent(name="desk", description="Routes", llm=llm(), streaming=False)
    second = FunctionAgent(name="mail", description="Writes", tools=[send_email], llm=llm())
    return str(await AgentWorkflow([first, second], root_agent="desk").run(ASKED))


def handing_off(answer):
    return [
        ("handoff", {"to_agent": "mail", "reason": "mail"}),
        ("send_email", {"to": "ada"}),
        answer,
    ]


PROGRAMS = {
    "LlamaIndex": {
        "team": variant(team, turns=handing_off),
        "streamed": variant(agent, True),
        "plain": variant(agent, False),
    }
}


async def shown():
    blocks = [TextBlock(text=ASKED), ImageBlock(image=picture.PNG, image_mimetype="image/png")]
    return str(await FunctionAgent(llm=llm()).run(ChatMessage(blocks=blocks)))


WITH_A_PICTURE = {"shown": shown}


def openinference():
    instrument(llama_index="LlamaIndexInstrumentor", openai="OpenAIInstrumentor")


async def check_what_a_tool_stores_comes_back(wb, server, mailbox):
    async def note(ctx: Context, to: str) -> str:
        """Note it."""
        await ctx.store.set("receipt", send_email(to))
        return "noted"

    async def program():
        handler = FunctionAgent(tools=[note], llm=llm()).run(ASKED)
        await handler
        return await handler.ctx.store.get("receipt")

    server.turns = [("note", {"to": "ada"}), "Done"]
    with wb.record("state") as run:
        first = await program()
    with wb.replay(run) as again:
        assert await program() == first
    assert again.report().matched
    assert len(mailbox.sent) == 1


async def check_a_retriever_is_served(wb, server, mailbox):
    def program(text):
        index = VectorStoreIndex.from_documents([Document(text=text)], embed_model=MockEmbedding(2))
        return str(index.as_query_engine(llm()).query("Where is it?"))

    with wb.record("query") as run:
        first = program("In Oslo")
    with wb.replay(run) as again:
        assert program("The index has changed since") == first
    assert [span.kind for span in spans_of(again)] == ["step", "retriever", "llm"]


async def check_a_tool_that_waits_for_a_person_matches_on_the_answer(wb, server, mailbox):
    async def confirm(ctx: Context, to: str) -> str:
        """Send it, if allowed."""
        told = await ctx.wait_for_event(
            HumanResponseEvent, InputRequiredEvent(prefix="Sure?"), "ok"
        )
        return send_email(to) if told.response == "yes" else "refused"

    async def program(answer):
        handler = FunctionAgent(tools=[confirm], llm=llm()).run(ASKED)
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(HumanResponseEvent(response=answer))
        return str(await handler)

    server.turns = [("confirm", {"to": "ada"}), "Done"]
    with wb.record("asking") as run:
        await program("yes")
    with wb.replay(run):
        assert await program("yes") == "Done"
    miss = None
    try:
        with wb.replay(run):
            await program("no")
    except ReplayMiss as error:
        miss = error
    assert ("another answer" in str(miss), mailbox.sent) == (True, ["ada"]), miss
