"""How the result of a command reaches another process without passing through the store.

A mailbox is a file or a row. So it gets only a ticket, which is good for one read from loopback.
"""

import secrets
import socket
import threading
import time
from contextlib import suppress

from msgspec import Struct

_LOOPBACK = "127.0.0.1"
_OFFER_SECONDS, _READ_SECONDS = 30.0, 2.0


class Unstored(Struct):
    """The base of the results that may never be written down."""


class Ticket(Struct, tag="ticket"):
    machine: str
    port: int
    token: str


def offer(data: bytes) -> Ticket:
    server = socket.create_server((_LOOPBACK, 0))
    ticket = Ticket(socket.gethostname(), server.getsockname()[1], secrets.token_hex(16))
    given = server, ticket.token.encode(), data
    threading.Thread(target=_serve, args=given, name="workbench-result", daemon=True).start()
    return ticket


def _serve(server: socket.socket, token: bytes, data: bytes) -> None:
    deadline = time.monotonic() + _OFFER_SECONDS
    with server:
        while (left := deadline - time.monotonic()) > 0:
            server.settimeout(left)
            with suppress(OSError), server.accept()[0] as peer:
                peer.settimeout(_READ_SECONDS)
                if secrets.compare_digest(peer.recv(len(token)), token):
                    peer.sendall(data)
                    return


def redeem(ticket: Ticket) -> bytes | None:
    """None if it is of another machine, or no longer good."""
    if ticket.machine == socket.gethostname():
        address = _LOOPBACK, ticket.port
        with suppress(OSError), socket.create_connection(address, _READ_SECONDS) as owner:
            owner.sendall(ticket.token.encode())
            with owner.makefile("rb") as stream:
                return stream.read() or None
    return None
