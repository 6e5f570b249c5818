"""urllib3, and so requests and boto3."""

from collections.abc import Callable
from typing import Any

import urllib3

from workbench.integrations.base import Integration
from workbench.integrations.http.exchange import Live, Passing, exchange_for, without
from workbench.integrations.http.request import Changed, Request
from workbench.integrations.http.screening import is_watched, needs_body
from workbench.integrations.http.standard import as_client_response, in_memory, is_used_up, path_in

_CHUNK = 2**16


def install(integration: Integration) -> None:
    integration.patch(urllib3.HTTPConnectionPool, "urlopen", _open)


def _open(
    urlopen: Callable[..., Any],
    pool: Any,
    method: str,
    url: str,
    body: Any = None,
    headers: Any = None,
    *args: Any,
    **options: Any,
) -> Any:
    if not is_watched(url):
        return urlopen(pool, method, url, body, headers, *args, **options)

    def whole_url() -> str:
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        return f"{pool.scheme}://{host}:{pool.port or ''}{url}" if url.startswith("/") else url

    request = Request(method.upper(), path_in(url), whole_url, headers or pool.headers)
    if needs_body(request):
        request.body = in_memory(body, request)
        body = request.body if is_used_up(body, request) else body
    if not (exchange := exchange_for(request)):
        with Passing(request):
            return urlopen(pool, method, url, body, headers, *args, **options)
    # S3 gives an object as it was stored, and boto3 checks its bytes.
    decodes = bool(exchange.call.route) or "x-amz-date" not in request.headers

    told: dict[str, Any] = {"request_url": url, "retries": urllib3.Retry(0)}

    def send(changed: Changed | None) -> Live:
        sent = changed or (body, headers)
        unread = options | {"preload_content": False, "release_conn": False}
        live = urlopen(pool, method, url, *sent, *args, **unread)
        told.update(request_url=live.geturl(), retries=live.retries)

        def close() -> None:
            live.close()
            live.release_conn()

        # `stream` waits for a whole buffer, unless the response comes in chunks.
        as_it_comes = not live.chunked and hasattr(live, "read1")
        chunks = iter(lambda: live.read1(_CHUNK, decodes), b"") if as_it_comes else None
        kept = without(live.headers.iteritems(), "content-encoding" if decodes else "")
        return Live(live.status, kept, chunks or live.stream(_CHUNK, decodes), close)

    exchange.start(send)
    response = as_client_response(exchange)
    return urllib3.HTTPResponse(
        response,
        urllib3.response.HTTPHeaderDict(response.getheaders()),  # type: ignore[attr-defined]
        response.status,
        version=response.version,
        reason=response.reason,
        original_response=response,
        request_method=method,
        **told,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
    )
