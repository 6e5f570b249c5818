from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import GPT, instrument, variant

try:
    from langchain.agents import create_agent
except ImportError:
    from langgraph.prebuilt import create_react_agent as create_agent

ASKING = {"messages": [{"role": "user", "content": ASKED}]}


def agent(**options):
    clerk = create_agent(ChatOpenAI(model=GPT), [send_email], name="clerk", **options)
    return clerk.invoke(ASKING, {"configurable": {"thread_id": "1"}})["messages"][-1].content


async def streamed():
    clerk = create_agent(ChatOpenAI(model=GPT, stream_usage=True), [send_email], name="clerk")
    events = clerk.astream(ASKING, stream_mode=["messages", "values"])
    return [event async for event in events][-1][1]["messages"][-1].content


PROGRAMS = {
    "LangChain and LangGraph": {
        "thread": variant(agent, checkpointer=InMemorySaver()),
        "streamed": streamed,
        "plain": agent,
    }
}


def look(at: str) -> list:
    """Take a photo."""
    return [{"type": "image", "base64": picture.BASE64, "mime_type": "image/png"}]


def shown(*more):
    clerk = create_agent(ChatOpenAI(model=GPT, use_responses_api=True), [look])
    asked = {"role": "user", "content": [{"type": "text", "text": ASKED}, *more]}
    return clerk.invoke({"messages": [asked]})["messages"][-1].text


WITH_A_PICTURE = {
    "shown": variant(shown, *look("it")),
    "tool": variant(shown, turns=picture.looking),
}


def openinference():
    instrument(langchain="LangChainInstrumentor")
