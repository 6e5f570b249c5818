"""The client's side of OTLP/HTTP: one request, and its retries."""

import gzip
import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx2
from google.protobuf.message import DecodeError
from opentelemetry import context
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.errors import WorkbenchError
from workbench.interop.otlp_export import as_protobuf, otlp_request
from workbench.interop.otlp_http import PROTOBUF, TRACES_PATH, read_status
from workbench.values.limits import MIB

SPANS_PER_REQUEST = 256
RETRY_SECONDS = 30.0
FIRST_PAUSE_SECONDS = 0.25

_REQUEST_BYTES = 4 * MIB
_REQUEST_SECONDS = 10.0
_RETRYABLE = {429, 502, 503, 504}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")

# Our own generator: a seeded notebook must not feel our draws.
_random = random.Random()


class ForwardError(WorkbenchError):
    """An endpoint can't be used, or did not take all the spans."""


class Delivery(NamedTuple):
    failed: int = 0
    """How many of the spans the endpoint did not take."""
    problem: str | None = None


class Endpoint:
    """An address without a path gets `/v1/traces`. Redirects are not followed."""

    def __init__(self, address: str, headers: Mapping[str, str] | None = None) -> None:
        self._url = _checked_url(address)
        self.name = str(self._url.copy_with(userinfo=b"", query=None, fragment=None))
        """Without the parts that may hold a key."""
        self._headers = httpx2.Headers(_checked_headers(headers or {}))
        self._headers.update({"Content-Type": PROTOBUF, "Content-Encoding": "gzip"})
        self._client: httpx2.Client | None = None
        self._down = False
        self.cancelled = threading.Event()
        """Ends the retries."""

    def send(self, spans: Sequence[SpanState], resolve: Resolve, service: str) -> Delivery:
        body = as_protobuf(otlp_request(spans, resolve, service=service))
        if len(body) <= _REQUEST_BYTES or len(spans) == 1:
            reply = self._post_with_retries(gzip.compress(body, compresslevel=3))
            if isinstance(reply, str):
                return Delivery(len(spans), f"{self.name} can't be reached: {reply}")
            if reply.status_code != 413 or len(spans) == 1:
                return self._outcome(reply, len(spans))
        del body
        half = len(spans) // 2
        first, second = (self.send(part, resolve, service) for part in (spans[:half], spans[half:]))
        return Delivery(first.failed + second.failed, first.problem or second.problem)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _post_with_retries(self, body: bytes) -> httpx2.Response | str:
        # One attempt each while it stays down, or a backlog would grow without end.
        deadline = time.monotonic() + (0 if self._down else RETRY_SECONDS)
        pause = FIRST_PAUSE_SECONDS
        while True:
            reply = self._post(body)
            self._down = isinstance(reply, str) or reply.status_code in _RETRYABLE
            if not self._down:
                return reply
            wait = max(_retry_after(reply), pause * _random.uniform(0.8, 1.2))
            if time.monotonic() + wait > deadline or self.cancelled.wait(wait):
                return reply
            pause *= 2

    def _post(self, body: bytes) -> httpx2.Response | str:
        # Where HTTP clients are traced, each request would be another span to send.
        muted = context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))  # noqa: SLF001
        try:
            self._client = self._client or httpx2.Client(timeout=_REQUEST_SECONDS)
            return self._client.post(self._url, content=body, headers=self._headers)
        except httpx2.RequestError as error:
            return str(error) or type(error).__name__
        finally:
            context.detach(muted)

    def _outcome(self, reply: httpx2.Response, count: int) -> Delivery:
        kind = reply.headers.get("Content-Type", "")
        if not reply.is_success:
            said = " ".join(read_status(reply.content, kind).split())[:300]
            status = f"{reply.status_code} {reply.reason_phrase}".strip()
            return Delivery(count, f"{self.name} answered {status}{said and ': '}{said}")
        if kind.startswith("text/html") and reply.content:
            return Delivery(count, f"{self.name} answered with a web page, not as OTLP does")
        with suppress(DecodeError):
            partial = ExportTraceServiceResponse.FromString(reply.content).partial_success
            if partial.rejected_spans > 0:
                why = partial.error_message[:300] or "it gave no reason"
                return Delivery(min(partial.rejected_spans, count), f"{self.name} refused: {why}")
        return Delivery()


def _retry_after(reply: httpx2.Response | str) -> float:
    given = "" if isinstance(reply, str) else reply.headers.get("Retry-After", "")
    if given.isdecimal():
        return float(given)
    try:
        return (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0.0


def _checked_url(address: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, TypeError):
        url = httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host:
            return url.copy_with(path=TRACES_PATH) if url.path == "/" else url
    raise ForwardError("An OTLP endpoint is an address that starts with http:// or https://.")


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ForwardError("A header's name has letters, digits and hyphens, and no spaces.")
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value.strip()):
            raise ForwardError(f"The value of the header {name} must be one line of ASCII text.")
    return {name: value.strip() for name, value in headers.items()}
