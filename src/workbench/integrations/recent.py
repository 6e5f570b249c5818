"""The models and SDK clients that this process last used, to resend a call with.

A recorded run never says where to send one: it may come from someone else.
"""

from typing import Any

_KEPT = 16

_by_name: dict[str, Any] = {}


def remember(name: str, sender: object) -> None:
    if _by_name.get(name) is not sender:
        _by_name.pop(name, None)
        _by_name[name] = sender
        for old in list(_by_name)[:-_KEPT]:
            _by_name.pop(old, None)


def last_used(name: str) -> Any:
    return _by_name.get(name)
