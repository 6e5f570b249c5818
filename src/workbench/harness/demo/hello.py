"""The smallest agent."""

from typing import Literal

from pydantic import Field

from workbench.harness import Abstain, Call, agent
from workbench.harness.demo.base import VERSION, Closed

_GREETINGS = {"en": "Hello", "cy": "Helo", "fr": "Bonjour", "de": "Hallo"}


class Salutation(Closed):
    greeted_name: str = Field(pattern=r"\S", description="Whom to greet.")
    language: str | None = Field(None, description="A language tag: en, cy, fr or de.")


class Greeting(Closed):
    greeting_text: str
    greeting_derivation: Literal["template"] = "template"


@agent(
    "example.hello",
    version=VERSION,
    grounding="none",
    derivations={"greeting_text": {"how": "template", "recorded_in": "greeting_derivation"}},
)
async def hello(salutation: Salutation, call: Call) -> Greeting:
    """Greets someone in English, Welsh, French or German."""
    language = (salutation.language or "").strip().lower().replace("_", "-").split("-")[0] or "en"
    if language not in _GREETINGS:
        raise Abstain("capability_not_implemented", f"It has no greeting in {language}.")
    call.statement = "Greeting made."
    return Greeting(greeting_text=f"{_GREETINGS[language]}, {salutation.greeted_name.strip()}!")
