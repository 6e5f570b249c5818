from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MultiModalMessage
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import Image
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.tools.mcp import McpWorkbench, StdioServerParams

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import GPT, instrument, variant
from tests.conformance.programs.mail_server import LAUNCH


def clerk(stream=False, **tools):
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    client = OpenAIChatCompletionClient(model=GPT, **usage)
    return AssistantAgent(
        "clerk", client, model_client_stream=stream, reflect_on_tool_use=True, **tools
    )


async def agent(stream):
    return (await clerk(stream, tools=[send_email]).run(task=ASKED)).messages[-1].content


async def team():
    group = RoundRobinGroupChat([clerk(tools=[send_email])], max_turns=1)
    return (await group.run(task=ASKED)).messages[-1].content


PROGRAMS = {
    "AutoGen": {"team": team, "streamed": variant(agent, True), "plain": variant(agent, False)}
}


async def shown():
    task = MultiModalMessage(content=[ASKED, Image.from_base64(picture.BASE64)], source="user")
    return (await clerk().run(task=task)).messages[-1].content


WITH_A_PICTURE = {"shown": shown}


def openinference():
    instrument(autogen_agentchat="AutogenAgentChatInstrumentor", openai="OpenAIInstrumentor")


async def check_a_server_that_was_started_before_the_replay_is_not_called(wb, server, mailbox):
    async with McpWorkbench(StdioServerParams(**LAUNCH)) as tools:
        with wb.record("mcp") as run:
            first = await clerk(workbench=tools).run(task="ada")
        with wb.replay(run) as again:
            second = await clerk(workbench=tools).run(task="ada")
    assert first.messages[-1].content == second.messages[-1].content
    assert (again.report().matched, mailbox.sent) == (True, ["ada"])
