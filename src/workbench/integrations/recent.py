"""The models and SDK clients that this process last used, to resend a call with.

A recorded run never says where to send one: it may come from someone else.
"""

from typing import Any

from workbench.util.newest import keep_newest

_KEPT = 16

_by_name: dict[str, Any] = {}


def remember(name: str, sender: object) -> None:
    if _by_name.get(name) is not sender:
        keep_newest(_by_name, name, sender, _KEPT)


def last_used(name: str) -> Any:
    return _by_name.get(name)
