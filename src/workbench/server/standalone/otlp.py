"""`POST /v1/traces`, with the statuses and bodies that the OTLP specification asks for."""

import asyncio
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BufferedReader, BytesIO
from typing import Any

from tornado import web

from workbench.db.errors import StoreError
from workbench.interop.formats.otlp_request import decode_request
from workbench.interop.formats.source import TooLargeError, read_stream
from workbench.interop.otlp_http import JSON, PROTOBUF, TRACES_PATH, status_body
from workbench.interop.receiver import Receiver
from workbench.server.standalone.guard import NO_TOKEN, Guarded

logger = logging.getLogger(__name__)

BODIES_HELD = 4
"""As many times the limit may wait in RAM. Senders past that are asked to come back."""

Refusal = tuple[int, str]


class OtlpIntake:
    """Decodes and stores one request at a time, off the event loop."""

    def __init__(self, receiver: Receiver, limit: int) -> None:
        self.limit = limit
        self.held = 0
        self._receiver = receiver
        self._worker = ThreadPoolExecutor(1, "workbench-receiver")
        self._warned: str | None = None

    def too_large(self) -> Refusal:
        return 413, f"A request has at most {self.limit:,} bytes, packed or unpacked."

    async def take(self, body: BytesIO, *, protobuf: bool) -> Refusal | None:
        return await asyncio.wrap_future(self._worker.submit(self._store, body, protobuf))

    def let_go_of_quiet_runs(self) -> None:
        self._worker.submit(self._receiver.let_go)

    def warn(self, message: str) -> None:
        """Exporters tend to be silent about failures, and to repeat them."""
        if message != self._warned:
            self._warned = message
            logger.warning("Refused a request: %s", message)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _store(self, body: BytesIO, protobuf: bool) -> Refusal | None:
        body.seek(0)
        try:
            spans = decode_request(read_stream(BufferedReader(body), self.limit), protobuf=protobuf)
        except TooLargeError:
            return self.too_large()
        except ValueError as error:
            return 400, f"The body can't be read: {error}."
        try:
            self._receiver.receive(spans)
        except StoreError as error:
            return 503, str(error)
        return None


@web.stream_request_body
class OtlpHandler(Guarded):
    """It answers for all of `/v1/`, so that exporters of logs and metrics learn why they fail."""

    def initialize(self, intake: OtlpIntake) -> None:
        self._intake = intake
        self._body = BytesIO()
        self._held = 0
        self._refused = self._storing = False
        self._type = self.request.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    def prepare(self) -> None:
        self.request.connection.set_max_body_size(sys.maxsize)  # type: ignore[union-attr]
        if refusal := self._objection():
            self._refuse(*refusal)
            if "Expect" in self.request.headers:
                raise web.Finish

    def _objection(self) -> Refusal | None:
        headers = self.request.headers
        if not self.has_token():
            self.set_header("WWW-Authenticate", "Bearer")
            return 401, NO_TOKEN
        if self.request.path != TRACES_PATH:
            return 404, f"Workbench takes only traces, at {TRACES_PATH}."
        if self.request.method != "POST":
            self.set_header("Allow", "POST")
            return 405, "Traces are sent with POST."
        if self._type not in (PROTOBUF, JSON):
            return 415, f"The Content-Type must be {PROTOBUF} or {JSON}."
        if headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
            return 415, "The Content-Encoding must be gzip, or none."
        length = headers.get("Content-Length", "")
        if length.isdecimal() and float(length) > self._intake.limit:
            return self._intake.too_large()
        return None

    def data_received(self, chunk: bytes) -> None:
        intake = self._intake
        if self._refused:
            return
        if self._held + len(chunk) > intake.limit:
            self._refuse(*intake.too_large())
        elif intake.held + len(chunk) > BODIES_HELD * intake.limit:
            self._refuse(503, "Too many requests are waiting to be stored.")
        else:
            self._held += self._body.write(chunk)
            intake.held += len(chunk)

    async def post(self) -> None:
        if self._refused:
            return
        self._storing = True
        try:
            refusal = await self._intake.take(self._body, protobuf=self._type == PROTOBUF)
        finally:
            self._drop_body()
        if refusal:
            self._refuse(*refusal)
        else:
            self.set_header("Content-Type", self._type)
            self.write(b"" if self._type == PROTOBUF else b"{}")

    get = head = put = patch = delete = options = post

    def _refuse(self, status: int, message: str) -> None:
        """Answers at once, and then reads on: most clients listen only when they have sent all."""
        self._refused = True
        self._drop_body()
        self._intake.warn(message)
        self.set_status(status)
        if status == 503:
            self.set_header("Retry-After", "1")
        self._write_status(status, message)
        self.flush()

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self._write_status(status_code, "Workbench failed on this request. Its terminal says why.")

    def _write_status(self, status: int, message: str) -> None:
        kind = PROTOBUF if self._type == PROTOBUF else JSON
        body = status_body(status, message, kind)
        self.set_header("Content-Type", kind)
        self.set_header("Content-Length", len(body))
        self.write(body)

    def on_connection_close(self) -> None:
        super().on_connection_close()
        if not self._storing:
            self._drop_body()

    def _drop_body(self) -> None:
        self._intake.held -= self._held
        self._body, self._held = BytesIO(), 0
