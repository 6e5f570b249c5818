"""What a view needs to resend a model call, or to give the command for a fork."""

from shlex import quote

from workbench.journal.reader import Reader
from workbench.views.clipping import shorten
from workbench.views.details import FULL_SIZE
from workbench.views.projections import answers
from workbench.views.protocol.replies import Data, EditableText, Prompt
from workbench.views.protocol.requests import PromptRequest, StoreRequest


@answers.register(StoreRequest)
def store(reader: Reader, run_id: str, ask: StoreRequest) -> Data:
    return Data(quote(reader.store.shown) if reader.store.location else None)


@answers.register(PromptRequest)
def prompt(reader: Reader, run_id: str, ask: PromptRequest) -> Prompt:
    from workbench.replay.model_calls import RecordedRequest

    call = RecordedRequest(reader, run_id, ask.span).view()
    texts = [
        EditableText(role, text[:FULL_SIZE], len(text) > FULL_SIZE) for role, text in call.messages
    ]
    return Prompt(call.model, texts, shorten(call.answer, FULL_SIZE))
