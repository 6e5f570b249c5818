from pydantic_ai import Agent, BinaryContent

from tests.conformance import picture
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


def look(at: str) -> BinaryContent:
    return BinaryContent(picture.PNG, media_type="image/png")


async def shown(model, *more):
    return (await Agent(model, tools=[look]).run([ASKED, *more])).output


WITH_A_PICTURE = {
    "shown": variant(shown, f"openai-responses:{GPT}", look("it")),
    "tool": variant(shown, f"anthropic:{CLAUDE}", turns=picture.looking),
    "tool-in-chat": variant(shown, f"openai-chat:{GPT}", turns=picture.looking),
}
