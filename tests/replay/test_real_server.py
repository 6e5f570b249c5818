import json

import anthropic
import openai
import requests

from tests.frameworks.programs import answer_of, spans_of
from tests.support import small_model

ASKED = [{"role": "user", "content": "What is the capital of France?"}]
SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
}


def talk(url):
    """Gives each answer, with the tokens that its client read."""
    gpt = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
    claude = anthropic.Anthropic(base_url=url, api_key="none").messages
    asking = {"model": "smollm2-135m", "messages": ASKED, "max_tokens": 16}

    whole = gpt.chat.completions.create(**asking, temperature=0)
    yield whole.choices[0].message.content, whole.usage.prompt_tokens, whole.usage.completion_tokens

    *chunks, last = gpt.chat.completions.create(
        **asking, stream=True, stream_options={"include_usage": True}
    )
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    yield text, last.usage.prompt_tokens, last.usage.completion_tokens

    *_, last = gpt.responses.create(
        model="smollm2-135m", input=ASKED, max_output_tokens=16, stream=True
    )
    yield (
        last.response.output_text,
        last.response.usage.input_tokens,
        last.response.usage.output_tokens,
    )

    with claude.stream(**asking) as stream:
        message = stream.get_final_message()
    sent = message.usage.input_tokens + (message.usage.cache_read_input_tokens or 0)
    yield message.content[0].text, sent, message.usage.output_tokens

    form = {
        "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
        "max_tokens": 80,
    }
    whole = requests.post(
        f"{url}/v1/chat/completions", json=asking | form | {"temperature": 0}
    ).json()
    usage = whole["usage"]
    yield (
        whole["choices"][0]["message"]["content"],
        usage["prompt_tokens"],
        usage["completion_tokens"],
    )


def test_a_real_model_is_traced_and_replays_with_its_server_stopped(wb, tmp_path):
    wb.instrument()
    with small_model.serving(tmp_path) as url, wb.record("real") as run:
        told = list(talk(url))
    assert "Paris" in told[0][0]
    assert list(json.loads(told[-1][0])) == ["city"]
    calls = [(answer_of(run, span), span.counted_usage) for span in spans_of(run, "llm")]
    assert [(text, usage.input_tokens, usage.output_tokens) for text, usage in calls] == told
    assert (run.summary().cost_usd, run.summary().unpriced_calls) == (None, len(told))
    with wb.replay(run) as again:
        assert list(talk(url)) == told
    assert again.report().matched
