import json

import dspy

from tests.conformance import picture
from tests.conformance.driver import ASKED, send_email
from tests.conformance.programs import CLAUDE, GPT, instrument, url, variant

HAS_NATIVE_CALLS = hasattr(dspy.ReAct, "_make_submit_tool")


def fields(**values):
    return "".join(f"[[ ## {k} ## ]]\n{v}\n\n" for k, v in values.items()) + "[[ ## completed ## ]]"


def acting(answer):
    if HAS_NATIVE_CALLS:
        return [("send_email", {"to": "ada"}), ("submit", {"answer": answer})]
    return [
        fields(
            next_thought="Write",
            next_tool_name="send_email",
            next_tool_args=json.dumps({"to": "ada"}),
        ),
        fields(next_thought="Done", next_tool_name="finish", next_tool_args="{}"),
        fields(reasoning="Sent", answer=answer),
    ]


def model(name, **options):
    return dspy.context(lm=dspy.LM(name, api_base=f"{url()}/v1", num_retries=0, **options))


def react(name):
    with model(name, cache=False):
        return dspy.ReAct("task -> answer", [send_email])(task=ASKED).answer


async def react_async(name):
    with model(name, cache=False):
        return (await dspy.ReAct("task -> answer", [send_email]).acall(task=ASKED)).answer


def answering(answer):
    return [fields(answer=answer)]


def predict(name=f"openai/{GPT}", cache=True):
    with model(name, cache=cache), dspy.context(adapter=dspy.ChatAdapter()):
        return dspy.Predict("task -> answer")(task=ASKED).answer


PROGRAMS = {
    "DSPy": {
        "cached": variant(predict, turns=answering),
        "async": variant(react_async, f"openai/{GPT}", turns=acting),
        "anthropic": variant(predict, f"anthropic/{CLAUDE}", False, turns=answering),
        "openai": variant(react, f"openai/{GPT}", turns=acting),
    }
}


def shown():
    signature = dspy.Signature("photo: Image -> answer", custom_types={"Image": dspy.Image})
    with model(f"openai/{GPT}", cache=False), dspy.context(adapter=dspy.ChatAdapter()):
        return dspy.Predict(signature)(photo=dspy.Image(picture.DATA_URL)).answer


WITH_A_PICTURE = {"shown": variant(shown, turns=answering)}


def openinference():
    instrument(dspy="DSPyInstrumentor")


async def check_a_hit_in_its_cache_replays_with_that_cold(wb, server, mailbox):
    with wb.record("warm") as run:
        first = predict()
    dspy.configure_cache(enable_disk_cache=False)
    with wb.replay(run) as again:
        assert predict() == first
    assert again.report().matched
    assert server.requests == []
