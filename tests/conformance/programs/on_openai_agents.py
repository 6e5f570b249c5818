import agents
import openai

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import GPT, instrument, variant

agents.set_trace_processors([])


async def agent(stream):
    model = agents.OpenAIResponsesModel(GPT, openai.AsyncOpenAI())
    clerk = agents.Agent("clerk", model=model, tools=[agents.function_tool(send_email)])
    if not stream:
        return (await agents.Runner.run(clerk, ASKED)).final_output
    result = agents.Runner.run_streamed(clerk, ASKED)
    async for _ in result.stream_events():
        pass
    return result.final_output


PROGRAMS = {
    "OpenAI Agents SDK": {"streamed": variant(agent, True), "plain": variant(agent, False)},
}


def look(at: str):
    return agents.ToolOutputImage(image_url=picture.DATA_URL)


async def shown(*more):
    model = agents.OpenAIResponsesModel(GPT, openai.AsyncOpenAI())
    clerk = agents.Agent("clerk", model=model, tools=[agents.function_tool(look)])
    asked = {"role": "user", "content": [{"type": "input_text", "text": ASKED}, *more]}
    return (await agents.Runner.run(clerk, [asked])).final_output


WITH_A_PICTURE = {
    "shown": variant(shown, {"type": "input_image", "image_url": picture.DATA_URL}),
    "tool": variant(shown, turns=picture.looking),
}


def openinference():
    instrument(openai_agents="OpenAIAgentsInstrumentor", openai="OpenAIInstrumentor")
