import litellm

from tests.conformance import picture
from tests.conformance.driver import ASKED
from tests.conformance.programs import (
    BEDROCK,
    CLAUDE,
    GEMINI,
    GPT,
    instrument,
    only_answers,
    url,
    variant,
)

ROUTES = {
    "openai": {"model": f"openai/{GPT}"},
    "gemini": {"model": f"gemini/{GEMINI}", "api_base": f"{url()}/models/{GEMINI}"},
    "bedrock": {"model": f"bedrock/{BEDROCK}", "api_base": url()},
    "ollama": {"model": "ollama_chat/llama3.2", "api_base": url()},
    "anthropic": {"model": f"anthropic/{CLAUDE}", "api_base": url()},
}
MESSAGES = [{"role": "user", "content": ASKED}]
STREAMED = {"stream": True, "stream_options": {"include_usage": True}}


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def complete(route, stream):
    if stream:
        return text_of(litellm.completion(messages=MESSAGES, **route, **STREAMED))
    return litellm.completion(messages=MESSAGES, **route).choices[0].message.content


async def acomplete(route, stream):
    if stream:
        chunks = await litellm.acompletion(messages=MESSAGES, **route, **STREAMED)
        return text_of([chunk async for chunk in chunks])
    return (await litellm.acompletion(messages=MESSAGES, **route)).choices[0].message.content


PROGRAMS = {
    "LiteLLM": {
        f"{name}-{call.__name__}-{stream}": variant(call, route, stream, turns=only_answers)
        for name, route in ROUTES.items()
        for call in (complete, acomplete)
        for stream in (False, True)
    }
}


def shown(route):
    content = [{"type": "image_url", "image_url": {"url": picture.DATA_URL}}]
    answer = litellm.completion(messages=[{"role": "user", "content": content}], **route)
    return answer.choices[0].message.content


WITH_A_PICTURE = {name: variant(shown, ROUTES[name]) for name in ("openai", "gemini", "anthropic")}


def openinference():
    instrument(litellm="LiteLLMInstrumentor", openai="OpenAIInstrumentor")
