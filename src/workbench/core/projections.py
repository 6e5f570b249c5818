"""A run as a file, for a view to save."""

import io
from typing import Any

from workbench.errors import WorkbenchError
from workbench.journal.reader import Reader
from workbench.values.limits import MIB
from workbench.values.redaction import Redactor
from workbench.views.files import SAVED_BYTES
from workbench.views.projections import answers
from workbench.views.protocol.frames import File
from workbench.views.protocol.replies import Answer, Refusal
from workbench.views.protocol.requests import ExportRequest


class _TooLarge(Exception):
    pass


class _Limited(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > SAVED_BYTES:
            raise _TooLarge
        return super().write(data)


@answers.register(ExportRequest)
def export(reader: Reader, _shown: str, ask: ExportRequest) -> Answer:
    return exported(reader, ask)


def exported(reader: Reader, ask: ExportRequest, redactor: Redactor | None = None) -> Answer:
    # Slow to import, and rarely needed.
    from workbench.core.export import WRITERS
    from workbench.interop.excerpt import Excerpt

    stream = _Limited()
    try:
        WRITERS[ask.suffix](Excerpt(reader, ask.run, redactor=redactor), stream)
        stream.write(b"")
    except _TooLarge:
        command = f"workbench export {ask.run[:8]} run{ask.suffix}"
        return Refusal(f"It is over {SAVED_BYTES // MIB} MiB. Use `{command}` instead.")
    except WorkbenchError as error:
        return Refusal(str(error))
    return File(stream.getvalue())
