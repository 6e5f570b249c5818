"""A response that is made in the background counts once: on the call that asked for it."""

from workbench.calls.call import Call
from workbench.integrations.http.response import Response
from workbench.interop.interceptors import CallSpan
from workbench.values.lenient import as_dict, first_text

_MOST_AWAITED = 1000

_awaited: dict[str, CallSpan] = {}


def follow(call: Call, response: Response) -> None:
    whole = as_dict(response.whole)
    if not (name := first_text(whole, "id")):
        return
    if whole.get("status") not in ("queued", "in_progress"):
        if call.span_kind != "llm" and (asker := _awaited.pop(name, None)):
            asker.mark(response.attributes(is_paid=True))
    elif call.span_kind == "llm" and (span := call.observer(CallSpan)):
        _awaited[name] = span
        for old in list(_awaited)[:-_MOST_AWAITED]:
            _awaited.pop(old, None)
