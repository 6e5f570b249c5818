"""A fallback chain from `provider:model_id` strings and API keys."""

import logging
from collections.abc import Mapping, Sequence

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider_class

from workbench.events.bus import EventBus
from workbench.healing.fallback import FallbackModel

logger = logging.getLogger(__name__)

ApiKey = str | Mapping[str, str] | None


def fallback_chain(names: Sequence[str], api_key: ApiKey, bus: EventBus) -> FallbackModel:
    """Without `api_key`, each provider looks for its key in the environment."""
    models: list[Model] = []
    skipped: list[str] = []
    for name in names:
        try:
            models.append(_model(name, api_key))
        except (UserError, ImportError) as error:
            skipped.append(f"{name} ({error})")
    if not models:
        raise ValueError(f"No fallback model can be used: {'; '.join(skipped)}")
    if skipped:
        logger.warning("Fallback models are skipped: %s", "; ".join(skipped))
    return FallbackModel(models, bus=bus)


def _model(name: str, api_key: ApiKey) -> Model:
    provider, _, model_id = name.partition(":") if isinstance(name, str) else ("", "", "")
    if not (provider and model_id):
        raise ValueError(f"A fallback model is 'provider:model_id', not {name!r}")
    if api_key is None:
        infer_provider_class(provider)  # A misspelt provider is an error, not a missing key.
        return infer_model(name)
    # `openai-chat` and `openai-responses` take the key of `openai`.
    family = provider.partition("-")[0]
    key = api_key if isinstance(api_key, str) else api_key.get(provider) or api_key.get(family)
    if not key:
        raise UserError("no API key")
    make = infer_provider_class(provider)
    return infer_model(name, lambda _: make(api_key=key))  # type: ignore[call-arg]
