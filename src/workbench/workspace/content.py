"""An artifact's content: text, or bytes that are kept as they are."""

from workbench.journal.payload import Payload
from workbench.values.pictures import picture_type
from workbench.values.redaction import Redactor

ArtifactContent = str | bytes


def decoded(data: bytes, *, binary: bool) -> ArtifactContent:
    return data if binary else data.decode()


def payload_of(content: ArtifactContent, redactor: Redactor) -> Payload:
    """Bytes are searched for secrets too, except pictures, which a chance match would ruin."""
    if isinstance(content, str):
        return Payload.of_text(content, redactor)
    if picture_type(content):
        return Payload.of_bytes(content)
    return Payload.of_bytes(content, redactor.data(content))
