"""The texts of a model call, for the view in which they are edited and resent."""

from workbench.journal.reader import Reader
from workbench.views.clipping import shorten
from workbench.views.details import FULL_SIZE
from workbench.views.projections import answers
from workbench.views.protocol.replies import EditableText, Prompt
from workbench.views.protocol.requests import PromptRequest


@answers.register(PromptRequest)
def prompt(reader: Reader, run_id: str, ask: PromptRequest) -> Prompt:
    from workbench.replay.model_calls import RecordedRequest

    call = RecordedRequest(reader, run_id, ask.span).view()
    texts = [
        EditableText(role, text[:FULL_SIZE], len(text) > FULL_SIZE) for role, text in call.messages
    ]
    return Prompt(call.model, texts, shorten(call.answer, FULL_SIZE))
