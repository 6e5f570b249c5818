from crewai import LLM, Agent, Crew, Task
from crewai.tools import BaseTool, tool

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import GPT, instrument, variant

CALLS_NATIVELY = hasattr(Agent, "_supports_native_tool_calling")


class SendEmail(BaseTool):
    name: str = "Send Email"
    description: str = "Send an e-mail."

    def _run(self, to: str) -> str:
        return send_email(to)


def acting(answer):
    if CALLS_NATIVELY:
        return [("send_email", {"to": "ada"}), answer]
    return [
        'Thought: write\nAction: send_email\nAction Input: {"to": "ada"}',
        f"Final Answer: {answer}",
    ]


def clerk(given, **options):
    llm = LLM(f"openai/{GPT}", **options)
    return Agent(
        role="Clerk", goal="Help", backstory="Kind", llm=llm, tools=[given], max_retry_limit=0
    )


def crew(make_tool, **options):
    agent = clerk(make_tool(), **options)
    task = Task(description=ASKED, expected_output="A line", agent=agent)
    return Crew(agents=[agent], tasks=[task]).kickoff().raw


def decorated():
    return tool("send_email")(send_email)


def lone_agent():
    return clerk(decorated()).kickoff(ASKED).raw


PROGRAMS = {
    "CrewAI": {
        "litellm": variant(crew, decorated, is_litellm=True, turns=acting),
        "streamed": variant(
            crew, decorated, stream=True, stream_options={"include_usage": True}, turns=acting
        ),
        "class": variant(crew, SendEmail, turns=acting),
        "agent": variant(lone_agent, turns=acting),
        "crew": variant(crew, decorated, turns=acting),
    }
}


def shown():
    content = [{"type": "image_url", "image_url": {"url": picture.DATA_URL}}]
    return LLM(f"openai/{GPT}").call([{"role": "user", "content": content}])


WITH_A_PICTURE = {"shown": shown}


def openinference():
    instrument(
        crewai="CrewAIInstrumentor", openai="OpenAIInstrumentor", litellm="LiteLLMInstrumentor"
    )
