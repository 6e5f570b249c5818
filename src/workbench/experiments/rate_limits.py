"""Tells a provider's "slow down" from a failure, and has all trials wait together."""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workbench.values.lenient import as_dict

ATTEMPTS = 7
_STATUSES = (429, 529)
_FIRST_SECONDS, _MOST_SECONDS = 1.0, 60.0


def is_rate_limit(error: BaseException) -> bool:
    """An empty account has the same status, and waiting won't fill it."""
    return "insufficient_quota" not in str(error) and any(map(_says_so, _causes(error)))


def _says_so(error: BaseException) -> bool:
    response: Any = getattr(error, "response", None)
    of_amazon = as_dict(as_dict(response).get("ResponseMetadata")).get("HTTPStatusCode")
    own = [getattr(error, name, None) for name in ("status_code", "status", "code")]
    statuses = (*own, getattr(response, "status_code", None), of_amazon)
    return "RateLimit" in type(error).__name__ or any(each in _STATUSES for each in statuses)


def _causes(error: BaseException) -> Iterator[BaseException]:
    waiting, seen = [error], set[int]()
    while waiting:
        if id(each := waiting.pop()) not in seen:
            seen.add(id(each))
            yield each
            waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            waiting += [each.__cause__] if each.__cause__ else ()


class Backoff:
    def __init__(self) -> None:
        self._until = 0.0

    def note(self, error: BaseException, attempt: int) -> None:
        seconds = _FIRST_SECONDS * 2**attempt
        for each in _causes(error):
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                seconds = max(float(each.response.headers["retry-after"]), 0)  # type: ignore[attr-defined]
        self._until = max(self._until, time.monotonic() + min(_MOST_SECONDS, seconds))

    async def wait(self) -> None:
        while (left := self._until - time.monotonic()) > 0:
            # Or all would come back in the same instant.
            await asyncio.sleep(left * random.SystemRandom().uniform(1, 1.5))
