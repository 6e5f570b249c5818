"""An artifact's content, for showing and for saving."""

from base64 import b64encode
from importlib import resources

from workbench.values.limits import MIB
from workbench.values.pictures import picture_type
from workbench.values.text import text_of
from workbench.views.protocol.frames import File, Text
from workbench.views.protocol.replies import Data, Refusal
from workbench.views.protocol.rows import Renderer
from workbench.views.rows import RunRows

SHOWN_BYTES = 8 * MIB
SAVED_BYTES = 64 * MIB


def artifact_text(run: RunRows, digest: str, limit: int = SHOWN_BYTES) -> Text:
    data = run.reader.blob(digest)
    if data is None:
        return Text(digest, run.contents[digest], None, cut=False, gone=True)
    cut = len(data) > limit
    if kind := picture_type(data):
        picture = None if cut else f"data:{kind};base64,{b64encode(data).decode()}"
        return Text(digest, len(data), None, cut, gone=False, picture=picture)
    start = text_of(data)[:limit]
    if "\0" in start:
        return Text(digest, len(data), None, cut=False, gone=False)
    # By bytes, as they are sent.
    sent = start.encode()
    text = sent[:limit].decode(errors="ignore")
    cut = cut or len(sent) > limit
    return Text(digest, len(data), text, cut, gone=False, transcoded=not cut and sent != data)


def artifact_file(run: RunRows, digest: str) -> File | Refusal:
    if run.contents[digest] > SAVED_BYTES:
        return Refusal(f"Over {SAVED_BYTES // MIB} MiB: read it from wb.workspace instead.")
    data = run.reader.blob(digest)
    return Refusal("This version has been purged.") if data is None else File(data)


def plotly_script() -> Data:
    """The installed package's own, so the cockpit carries none and needs no network."""
    from plotly.offline import get_plotlyjs

    return Data(get_plotlyjs())


def renderer_script(name: Renderer) -> File:
    """Gzipped, as it is shipped."""
    return File(
        resources.files("workbench").joinpath("widgets", "static", f"{name}.js.gz").read_bytes()
    )
