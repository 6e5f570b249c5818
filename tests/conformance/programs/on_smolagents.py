import io

import smolagents
from PIL import Image

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import CLAUDE, GPT, instrument, variant


def calling(answer):
    return [("send_email", {"to": "ada"}), ("final_answer", {"answer": answer})]


def coding(answer):
    return ["<code>print(send_email(to='ada'))</code>", f"<code>final_answer('{answer}')</code>"]


def agent(kind, model, stream=False, tool=send_email):
    made = kind([smolagents.tool(tool)], model(), verbosity_level=-1, stream_outputs=stream)
    return str(list(made.run(ASKED, stream=True))[-1].output if stream else made.run(ASKED))


def gpt():
    return smolagents.OpenAIServerModel(GPT)


def claude():
    return smolagents.LiteLLMModel(f"anthropic/{CLAUDE}")


PROGRAMS = {
    "smolagents": {
        "litellm": variant(agent, smolagents.ToolCallingAgent, claude, turns=calling),
        "code": variant(agent, smolagents.CodeAgent, gpt, turns=coding),
        "streamed": variant(agent, smolagents.ToolCallingAgent, gpt, True, turns=calling),
        "calls": variant(agent, smolagents.ToolCallingAgent, gpt, turns=calling),
    }
}


def shown():
    made = smolagents.ToolCallingAgent([], gpt(), verbosity_level=-1)
    return str(made.run(ASKED, images=[Image.open(io.BytesIO(picture.PNG))]))


WITH_A_PICTURE = {"shown": variant(shown, turns=lambda answer: calling(answer)[1:])}


def openinference():
    instrument(smolagents="SmolagentsInstrumentor", openai="OpenAIInstrumentor")


async def check_an_image_that_a_tool_gives_is_served(wb, server, mailbox):
    def draw(to: str) -> Image.Image:
        """Draw someone.

        Args:
            to: Whom.
        """
        send_email(to)
        return Image.new("RGB", (3, 2), "teal")

    def program():
        return smolagents.tool(draw)(to="ada", sanitize_inputs_outputs=True).to_raw().tobytes()

    with wb.record("image") as run:
        first = program()
    with wb.replay(run):
        assert program() == first
    assert mailbox.sent == ["ada"]


async def check_a_final_answer_or_a_function_of_the_users_is_served(wb, server, mailbox):
    class Mailing(smolagents.FinalAnswerTool):
        def forward(self, answer):
            return send_email(answer)

    def program():
        made = smolagents.CodeAgent([Mailing()], gpt(), verbosity_level=-1)
        return made.run(ASKED, additional_args={"mail": send_email})

    server.turns = ["<code>mail('ada')\nfinal_answer('bob')</code>"]
    with wb.record("own") as run:
        first = program()
    with wb.replay(run):
        assert program() == first
    assert mailbox.sent == ["ada", "bob"]
