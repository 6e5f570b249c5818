from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient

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


def openinference():
    from openinference.instrumentation.agent_framework import AgentFrameworkToOpenInferenceProcessor
    from opentelemetry import trace

    trace.get_tracer_provider().add_span_processor(AgentFrameworkToOpenInferenceProcessor())
