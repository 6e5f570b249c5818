"""A response that is made in the background counts once: on the call that asked for it."""

from workbench.calls.call import Call
from workbench.integrations.http.response import Response
from workbench.interop.interceptors import CallSpan
from workbench.util.newest import keep_newest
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
        keep_newest(_awaited, name, span, _MOST_AWAITED)
