"""The same agent, as each framework's users write it. Only the `check_…` know of Workbench."""

import functools
import importlib
import os

GPT, CLAUDE, GEMINI = "gpt-4o-mini", "claude-haiku-4-5", "gemini-2.5-flash"
BEDROCK = "anthropic.claude-haiku-4-5-20251001-v1:0"


def url():
    return os.environ["ANTHROPIC_BASE_URL"]


def variant(program, *args, turns=None, **kwargs):
    """`turns` is given the final answer, and returns all that the model is to say."""
    made = functools.partial(program, *args, **kwargs)
    if turns:
        made.turns = turns
    return made


def only_answers(answer):
    return [answer]


def instrument(**instrumentors):
    for library, name in instrumentors.items():
        getattr(
            importlib.import_module(f"openinference.instrumentation.{library}"), name
        )().instrument()
