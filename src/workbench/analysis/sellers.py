"""Who sells a model, and under which entry of genai-prices' list."""

import ipaddress
import re
from contextlib import suppress
from functools import lru_cache

from genai_prices.data_snapshot import find_provider_by_id, get_snapshot
from genai_prices.types import ModelInfo, Provider

Listing = tuple[Provider, ModelInfo]

# These run a model on the user's own machine, so its maker's list price does not apply.
_UNPRICED_PROVIDERS = frozenset({"function", "llama.cpp", "lmstudio", "ollama", "test", "vllm"})
_BEDROCK_MODEL = re.compile(r"([a-z-]+\.)?(amazon|anthropic|cohere|deepseek|meta|mistral)\.")
_OPEN_WEIGHTS = re.compile(
    r"(?i)gpt-oss|llama|qwen|gemma|phi-?\d|mixtral|deepseek-(r1|v\d)|glm-|kimi|\d+b\b|gguf"
)
_COMMON_APIS = ("openai", "anthropic")


@lru_cache(maxsize=256)
def seller_at(host: str | None) -> Provider | None:
    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, f"https://{host}/") if host else None
    return None


@lru_cache(maxsize=1024)
def find_listing(model: str, provider: str | None, host: str | None) -> Listing | None:
    """By the host, else by the provider's name, else by the model's."""
    # Gemini's API names a model so, and Pydantic AI and LangChain put a colon after its provider.
    model = re.sub(r"^([a-z-]+):(?=[a-z]+-)", r"\1/", model.removeprefix("models/"))
    if seller := seller_at(host):
        return _listed(model, seller) or _listed(model.rpartition("/")[2], seller)
    if provider and provider.lower() in _UNPRICED_PROVIDERS:
        return None
    if _BEDROCK_MODEL.match(name := model.rpartition("/")[2]):
        return _listed(name, seller_named("aws"))
    # Frameworks often give their own name as the provider's, or that of the API which they speak.
    seller = seller_named(provider)
    is_unsure = seller is None or seller.id in _COMMON_APIS
    if host and _OPEN_WEIGHTS.search(model) and (is_unsure or _is_local(host)):
        return None  # Anyone may serve it, at any price.
    if seller and (listing := _listed(model, seller)):
        return listing
    if "/" in model:
        # A router's way to name both, as in `openai/gpt-4o`.
        maker, _, name = model.partition("/")
        return _listed(name, seller) if (seller := seller_named(maker)) else None
    if model.startswith(("text-embedding-3", "text-embedding-ada")):
        return _listed(model, seller_named("openai"))
    return _listed(model, None) if is_unsure else None


def seller_named(name: str | None) -> Provider | None:
    return find_provider_by_id(get_snapshot().providers, name) if name else None


def _listed(model: str, seller: Provider | None) -> Listing | None:
    try:
        return get_snapshot().find_provider_model(model, seller, None, None)
    except LookupError:
        return None


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal"))
