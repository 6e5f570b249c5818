"""Routes that answer in JSON, and those of them that take a body."""

import json
import sys
from io import BytesIO
from typing import Any

from tornado import web

from workbench.server.standalone.guard import NO_TOKEN, Guarded

_UNEXPLAINED = {
    405: "This route does not take that method.",
    500: "Workbench failed on this request. Its terminal says why.",
}


class Answering(Guarded):
    def reply(self, document: object, status: int = 200) -> None:
        body = json.dumps(document).encode()
        self.set_status(status)
        self.set_header("Content-Type", "application/json")
        self.set_header("Content-Length", len(body))
        self.write(body)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.reply({"message": _UNEXPLAINED.get(status_code, self._reason)}, status_code)


@web.stream_request_body
class Posted(Answering):
    """It keeps nothing of a body that has no token, or is past the limit."""

    def initialize(self) -> None:
        self._body: BytesIO | None = BytesIO()
        self.limit: int = self.settings["workbench_limits"].request_bytes

    def admits(self) -> bool:
        return self.has_token()

    def allowance(self) -> int:
        return self.limit

    async def take(self, body: bytes, *args: str) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        self.request.connection.set_max_body_size(sys.maxsize)  # type: ignore[union-attr]
        length = self.request.headers.get("Content-Length", "")
        if not self.admits():
            self.refuse_stranger()
        elif self.request.method != "POST":
            self.set_header("Allow", "POST")
            self._refuse(405, "This route takes POST.")
        elif length.isdecimal() and float(length) > self.allowance():
            self.refuse_size()
        if self._body is None and not self._sends_a_body():
            raise web.Finish

    def _sends_a_body(self) -> bool:
        """Even though it has been refused."""
        return self.request.method == "POST" and "Expect" not in self.request.headers

    def data_received(self, chunk: bytes) -> None:
        if self._body and self._body.tell() + len(chunk) > self.allowance():
            self.refuse_size()
        if self._body:
            self._body.write(chunk)

    async def post(self, *args: str) -> None:
        if self._body:
            await self.take(self._body.getvalue(), *args)

    def refuse_stranger(self) -> None:
        self.set_header("WWW-Authenticate", "Bearer")
        self._refuse(401, NO_TOKEN)

    def refuse_size(self) -> None:
        self._refuse(413, f"A request has at most {self.limit:,} bytes.")

    def _refuse(self, status: int, message: str) -> None:
        """Answers at once, and then reads on: most clients listen only when they have sent all."""
        self._body = None
        if not self._sends_a_body():
            # Tornado hangs up without saying so, and the client would reuse the connection.
            self.set_header("Connection", "close")
        self.reply({"message": message}, status)
        self.flush()
