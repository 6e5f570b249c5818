"""A request as any HTTP library has it, and what it is for."""

import re
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from workbench.integrations.wire import route_of
from workbench.util.callers import callers

_READING_METHODS = ("GET", "HEAD", "OPTIONS", "PROPFIND")
# Ollama tells of a model by POST.
_READING_PATHS = ("/api/show",)
_TELEMETRY_PATHS = re.compile(
    r"/v1/(traces|metrics|logs)\Z|/traces/ingest\Z|/runs/(multipart|batch)\Z|/api/public/ingestion\Z"
    r"|/api/[23]\.0/mlflow|/api/\d+/(envelope|store)/\Z|/v0\.\d/traces\Z|/logs3\Z|/api/v2/spans\Z"
    r"|/v1/private/(spans|traces)"
)
_PLUMBING = {"workbench", "httpx", "httpx2", "aiohttp", "urllib3", "requests", "anyio"}
_TELEMETRY_AGENTS = ("langsmith", "posthog", "OTel-OTLP", "sentry.")

sending: ContextVar["Request | None"] = ContextVar("workbench_sending", default=None)
"""The request that the caller is passing on. One library may send it through another."""


class Endpoint(NamedTuple):
    """Where a request went, and with which key. It is never stored."""

    url: str
    headers: dict[str, str]
    is_of_sdk: bool


class Changed(NamedTuple):
    """What is to be sent in place of a request's own."""

    body: bytes
    headers: dict[str, str]


class Request:
    body: bytes | None = None
    """None until it is read, and if it is a large upload."""

    def __init__(
        self,
        method: str,
        path: str,
        url: Callable[[], str],
        headers: Mapping[Any, Any],
        *,
        is_in_process: bool = False,
    ) -> None:
        """Most requests are passed on after a look at the path, so the rest is read on demand."""
        self.method, self.path, self.is_in_process = method, path, is_in_process
        self.route = route_of(method, path)
        self._url, self._headers = url, headers

    @cached_property
    def url(self) -> SplitResult:
        return urlsplit(self._url())

    @property
    def host(self) -> str:
        return self.url.hostname or ""

    @cached_property
    def headers(self) -> dict[str, str]:
        return {_text(name).lower(): _text(value) for name, value in self._headers.items()}

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def is_of_sdk(self) -> bool:
        """OpenAI's or Anthropic's, whose host a replay does not need."""
        return "x-stainless-lang" in self.headers

    @property
    def is_sign_in(self) -> bool:
        """Its answer is a credential."""
        is_amazons = self.host.startswith(("sts.", "169.254.", "portal.sso."))
        is_form = "urlencoded" in self.content_type or b"grant_type" in (self.body or b"")
        return is_amazons or (self.path.endswith("/token") and (is_form or _is_of_library()))

    @property
    def writes(self) -> bool:
        reads = self.method in _READING_METHODS or self.path.endswith(_READING_PATHS)
        return not (reads or self.is_sign_in)

    @property
    def is_telemetry(self) -> bool:
        is_agent = self.headers.get("user-agent", "").startswith(_TELEMETRY_AGENTS)
        return is_agent or bool(
            _TELEMETRY_PATHS.search(self.path)
            and ("protobuf" in self.content_type or _is_of_library())
        )

    def endpoint(self) -> Endpoint:
        return Endpoint(self.url.geturl(), self.headers, self.is_of_sdk)

    @property
    def is_seen(self) -> bool:
        """By the hook of a library further up."""
        outer = sending.get()
        return bool(outer and outer.method == self.method and outer.host == self.host)


def _is_of_library() -> bool:
    """A service of the user's own may have a path of the same name."""
    packages = {name.partition(".")[0] for name in callers().modules}
    return bool(packages - _PLUMBING - sys.stdlib_module_names)


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
