"""google-genai's automatic function calling."""

import functools
from collections.abc import Callable
from typing import Any

from google.genai import _extra_utils, chats, models

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import AgentRun, FrameworkTool, spanning


def install(integration: Integration) -> None:
    for ending in ("", "_async"):
        use = functools.partial(_use, bool(ending))
        integration.patch(_extra_utils, f"invoke_function_from_dict_args{ending}", use)
    for ending in ("", "_stream"):
        for kind in (models.Models, models.AsyncModels):
            integration.patch(kind, f"generate_content{ending}", spanning(None, _generation, _text))
        for chat in (chats.Chat, chats.AsyncChat):
            integration.patch(chat, f"send_message{ending}", spanning(None, _turn, _text))


def _generation(_: object, contents: Any = None, config: Any = None, **__: Any) -> AgentRun | None:
    """It is an agent if it calls functions itself."""
    fields = config if isinstance(config, dict) else dict(config or ())
    tools = fields.get("tools") or ()
    calls = any(callable(each) or hasattr(each, "call_tool") for each in tools)
    return AgentRun("generate_content", contents) if calls else None


def _turn(chat: Any, message: Any, config: Any = None) -> AgentRun | None:
    return _generation(chat, message, config or getattr(chat, "_config", None))


def _text(response: Any) -> Any:
    return "".join(part.text or "" for part in getattr(response, "parts", None) or ())


def _use(is_async: bool, invoke: Callable[..., Any], args: Any, function_to_invoke: Any) -> Any:
    call = FrameworkTool(function_to_invoke.__name__, args, function_to_invoke)
    return call.make(is_async, lambda: invoke(call.arguments, function_to_invoke))
