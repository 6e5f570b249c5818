from google import genai
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import ToolContext
from google.genai import types

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import CLAUDE, GEMINI, instrument, variant

CONFIG = types.GenerateContentConfig(tools=[send_email])


def generate(stream):
    with genai.Client() as client:
        if not stream:
            return client.models.generate_content(model=GEMINI, contents=ASKED, config=CONFIG).text
        chunks = client.models.generate_content_stream(model=GEMINI, contents=ASKED, config=CONFIG)
        return "".join(part.text or "" for chunk in chunks for part in chunk.parts or ())


async def chat(stream):
    async with genai.Client().aio as client:
        talk = client.chats.create(model=GEMINI, config=CONFIG)
        if not stream:
            return (await talk.send_message(ASKED)).text
        chunks = await talk.send_message_stream(ASKED)
        return "".join([part.text or "" async for chunk in chunks for part in chunk.parts or ()])


async def adk_run(model, stream, tool, message=None):
    runner = InMemoryRunner(Agent(name="clerk", model=model, tools=[tool]), app_name="post")
    session = await runner.session_service.create_session(app_name="post", user_id="u")
    events = runner.run_async(
        user_id="u",
        session_id=session.id,
        new_message=message or types.UserContent(ASKED),
        run_config=RunConfig(streaming_mode=StreamingMode.SSE if stream else StreamingMode.NONE),
    )
    last = [event async for event in events][-1]
    after = await runner.session_service.get_session(
        app_name="post", user_id="u", session_id=session.id
    )
    return last.content.parts[0].text, after.state


async def adk(make_model, stream=False):
    return (await adk_run(make_model(), stream, send_email))[0]


PROGRAMS = {
    "google-genai": {
        "streamed": variant(generate, True),
        "async": variant(chat, False),
        "async-streamed": variant(chat, True),
        "plain": variant(generate, False),
    },
    "Google ADK": {
        "litellm": variant(adk, lambda: LiteLlm(f"anthropic/{CLAUDE}")),
        "adk-streamed": variant(adk, lambda: GEMINI, True),
        "adk": variant(adk, lambda: GEMINI),
    },
}


def photo():
    return types.UserContent(
        [ASKED, types.Part.from_bytes(data=picture.PNG, mime_type="image/png")]
    )


def shown():
    with genai.Client() as client:
        return client.models.generate_content(model=GEMINI, contents=photo()).text


async def shown_to_adk():
    return (await adk_run(GEMINI, False, send_email, photo()))[0]


WITH_A_PICTURE = {"shown": shown, "adk": shown_to_adk}


def openinference():
    instrument(google_genai="GoogleGenAIInstrumentor", google_adk="GoogleADKInstrumentor")


async def check_the_state_that_a_tool_sets_comes_back(wb, server, mailbox):
    def note(to: str, tool_context: ToolContext) -> str:
        """Note it."""
        tool_context.state["receipt"] = send_email(to)
        return "noted"

    server.turns = [("note", {"to": "ada"}), "Done"]
    with wb.record("state") as run:
        first = await adk_run(GEMINI, False, note)
    with wb.replay(run) as again:
        assert await adk_run(GEMINI, False, note) == first
    assert first[1]["receipt"].startswith("sent")
    assert (again.report().matched, mailbox.sent) == (True, ["ada"])
