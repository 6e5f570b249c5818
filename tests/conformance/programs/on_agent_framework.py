from agent_framework import Agent, Content, Message
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import GPT, variant


async def agent(client, stream):
    clerk = Agent(client(model=GPT), name="clerk", tools=[send_email])
    if not stream:
        return (await clerk.run(ASKED)).text
    return "".join([update.text async for update in clerk.run(ASKED, stream=True)])


PROGRAMS = {
    "Microsoft Agent Framework": {
        "responses-streamed": variant(agent, OpenAIChatClient, True),
        "responses": variant(agent, OpenAIChatClient, False),
        "streamed": variant(agent, OpenAIChatCompletionClient, True),
        "plain": variant(agent, OpenAIChatCompletionClient, False),
    }
}


async def shown(client):
    asked = Message("user", [ASKED, Content.from_data(picture.PNG, "image/png")])
    return (await Agent(client(model=GPT)).run(asked)).text


WITH_A_PICTURE = {
    "responses": variant(shown, OpenAIChatClient),
    "chat": variant(shown, OpenAIChatCompletionClient),
}


def openinference():
    from openinference.instrumentation.agent_framework import AgentFrameworkToOpenInferenceProcessor
    from opentelemetry import trace

    trace.get_tracer_provider().add_span_processor(AgentFrameworkToOpenInferenceProcessor())
