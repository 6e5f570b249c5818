import anthropic
import openai

from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import BEDROCK, CLAUDE, GPT, instrument, only_answers, url, variant

MESSAGES = [{"role": "user", "content": ASKED}]


def chat():
    completion = openai.OpenAI(base_url=f"{url()}/v1").chat.completions.create(
        model=GPT, messages=MESSAGES
    )
    return completion.choices[0].message.content


def runner():
    tools = [anthropic.beta_tool(send_email)]
    messages = anthropic.Anthropic().beta.messages
    done = messages.tool_runner(model=CLAUDE, max_tokens=99, messages=MESSAGES, tools=tools)
    return done.until_done().content[0].text


def bedrock():
    messages = anthropic.AnthropicBedrock(base_url=url()).messages
    with messages.stream(model=BEDROCK, max_tokens=99, messages=MESSAGES) as stream:
        return stream.get_final_text()


PROGRAMS = {
    "OpenAI SDK": {"chat": variant(chat, turns=only_answers)},
    "Anthropic SDK": {"bedrock": variant(bedrock, turns=only_answers)},
}
if hasattr(anthropic, "beta_tool"):
    PROGRAMS["Anthropic SDK"]["runner"] = runner


def openinference():
    instrument(openai="OpenAIInstrumentor")
