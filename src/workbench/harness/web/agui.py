"""An invocation as a stream of AG-UI events."""

import logging
from collections.abc import AsyncIterator

from pydantic import ValidationError

from workbench.harness.errors import CallerError, HarnessError, faults
from workbench.harness.files import parse_json
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import StoredDocument
from workbench.harness.records.store import as_file
from workbench.harness.runtime.conductor import Conductor
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from ag_ui.core import RunAgentInput, RunErrorEvent, RunFinishedEvent, RunStartedEvent
    from ag_ui.encoder import EventEncoder

logger = logging.getLogger(__name__)

_IDS_FILE = "agui.json"
_ENCODER = EventEncoder()


class RunIds(StoredDocument):
    """What the client called a run. It is stored only if the envelope doesn't tell."""

    thread_id: str
    run_id: str

    @classmethod
    def implied_by(cls, invocation: Invocation) -> "RunIds":
        thread_id = invocation.envelope.get("conversation_id", invocation.id)
        return cls(thread_id=thread_id, run_id=invocation.id)

    def started(self) -> str:
        return _ENCODER.encode(RunStartedEvent(thread_id=self.thread_id, run_id=self.run_id))

    def finished(self, invocation: Invocation) -> str:
        return _ENCODER.encode(
            RunFinishedEvent(
                thread_id=self.thread_id, run_id=self.run_id, result=invocation.envelope
            )
        )


def read_run_input(body: bytes) -> RunAgentInput:
    try:
        return RunAgentInput.model_validate(parse_json(body, "The body"))
    except ValidationError as error:
        raise CallerError(f"The body is not AG-UI's RunAgentInput: {faults(error)}.") from None


async def run(conductor: Conductor, asked: RunAgentInput) -> AsyncIterator[str]:
    ids = RunIds(thread_id=asked.thread_id, run_id=asked.run_id)
    yield ids.started()
    try:
        invocation = await _submit(conductor, asked)
    except HarnessError as error:
        code = "caller-error" if isinstance(error, CallerError) else "harness-error"
        yield _ENCODER.encode(RunErrorEvent(message=str(error), code=code))
        return
    if ids != RunIds.implied_by(invocation):
        try:
            (invocation.folder / _IDS_FILE).write_bytes(as_file(ids.model_dump()))
        except OSError as error:
            logger.warning("A replay of %s will lack the client's ids: %s", invocation.id, error)
    yield ids.finished(invocation)


async def _submit(conductor: Conductor, asked: RunAgentInput) -> Invocation:
    props = asked.forwarded_props
    if not isinstance(props, dict) or not isinstance(request := props.get("request"), dict):
        raise CallerError("The request belongs in forwardedProps.request, as a JSON object.")
    if request.get("conversation_id") not in (None, asked.thread_id):
        raise CallerError("The threadId must be the request's conversation_id.")
    return await conductor.submit(request)


def replay(invocation: Invocation) -> str:
    path = invocation.folder / _IDS_FILE
    ids = RunIds.read(path) if path.exists() else RunIds.implied_by(invocation)
    return ids.started() + ids.finished(invocation)
