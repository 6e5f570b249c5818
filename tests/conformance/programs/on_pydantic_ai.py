from pydantic_ai import Agent

from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import CLAUDE, GPT, variant


async def agent(model, stream):
    clerk = Agent(model, name="clerk", tools=[send_email])
    if not stream:
        return (await clerk.run(ASKED)).output
    async with clerk.run_stream(ASKED) as result:
        return await result.get_output()


PROGRAMS = {
    "Pydantic AI": {
        "streamed": variant(agent, f"anthropic:{CLAUDE}", True),
        "plain": variant(agent, f"openai-chat:{GPT}", False),
    }
}
