import anthropic
import openai

from tests.conformance import picture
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


def respond(*items):
    client = openai.OpenAI(base_url=f"{url()}/v1")
    return client.responses.create(model=GPT, input=[*MESSAGES, *items]).output_text


def shown_to_claude():
    source = {"type": "base64", "media_type": "image/png", "data": picture.BASE64}
    asked = [{"role": "user", "content": [{"type": "image", "source": source}]}]
    answer = anthropic.Anthropic().messages.create(model=CLAUDE, max_tokens=99, messages=asked)
    return answer.content[0].text


PHOTO = {"type": "input_image", "image_url": picture.DATA_URL}
SCREEN = {"type": "computer_screenshot", "image_url": picture.DATA_URL}
WITH_A_PICTURE = {
    "responses": variant(respond, {"role": "user", "content": [PHOTO]}),
    "computer": variant(
        respond, {"type": "computer_call_output", "call_id": "c", "output": SCREEN}
    ),
    "anthropic": shown_to_claude,
}


def openinference():
    instrument(openai="OpenAIInstrumentor")
