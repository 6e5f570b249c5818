import contextlib

import strands
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel
from strands.multiagent import Swarm

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import BEDROCK, GPT, variant


@strands.tool(name="send_email")
async def send_in_steps(to: str):
    """Send an e-mail."""
    yield "connecting"
    yield send_email(to)


def agent(make_model, tool=None):
    tools = [tool or strands.tool(send_email)]
    return str(strands.Agent(make_model(), tools=tools, callback_handler=None)(ASKED))


def gpt():
    return OpenAIModel(model_id=GPT)


PROGRAMS = {
    "Strands": {
        "bedrock": variant(agent, lambda: BedrockModel(model_id=BEDROCK, streaming=False)),
        "bedrock-streamed": variant(agent, lambda: BedrockModel(model_id=BEDROCK)),
        "streaming-tool": variant(agent, gpt, send_in_steps),
        "openai": variant(agent, gpt),
    }
}


PHOTO = {"image": {"format": "png", "source": {"bytes": picture.PNG}}}


@strands.tool
def look(at: str):
    """Take a photo."""
    return {"status": "success", "content": [PHOTO]}


def shown(make_model):
    return str(strands.Agent(make_model(), callback_handler=None)([{"text": ASKED}, PHOTO]))


WITH_A_PICTURE = {
    "shown": variant(shown, gpt),
    "bedrock": variant(shown, lambda: BedrockModel(model_id=BEDROCK)),
    "tool": variant(agent, lambda: BedrockModel(model_id=BEDROCK), look, turns=picture.looking),
}


def openinference():
    from openinference.instrumentation.strands_agents import StrandsAgentsToOpenInferenceProcessor
    from opentelemetry import trace

    trace.get_tracer_provider().add_span_processor(StrandsAgentsToOpenInferenceProcessor())


async def check_healing_stops_a_loop_though_errors_go_to_the_model(wb, server, mailbox):
    @strands.tool
    def poll(job: str) -> str:
        """Ask after a job."""
        return "no"

    server.turns = [("poll", {"job": "a"})] * 30 + ["Gave up"]
    async with wb.with_healing():
        with contextlib.suppress(Exception):
            await strands.Agent(gpt(), tools=[poll], callback_handler=None).invoke_async(ASKED)
    assert 2 < len(server.requests) < 10, len(server.requests)


async def check_a_swarm_hands_over_again(wb, server, mailbox):
    def program():
        agents = [strands.Agent(gpt(), name=name, callback_handler=None) for name in "ab"]
        return [node.node_id for node in Swarm(agents)(ASKED).node_history]

    server.turns = [("handoff_to_agent", {"agent_name": "b", "message": "Yours"}), "Over", "Done"]
    with wb.record("swarm") as run:
        assert program() == ["a", "b"]
    with wb.replay(run):
        assert program() == ["a", "b"]
