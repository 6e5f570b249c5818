"""Writing a new site: a copy of `template/`, with its catalogue pinned."""

from hashlib import sha256
from pathlib import Path

from workbench.harness.errors import HarnessError
from workbench.harness.site.catalogue import CATALOGUE_REF, flat_catalogue
from workbench.harness.site.loading import PathLike
from workbench.values.paths import expanded

TEMPLATE = Path(__file__).with_name("template")

_CATALOGUE = "sources/catalogue.jsonl"
_CASES_OF_CATALOGUE = "evals/advisor.standards.ranking.yaml"
_SOURCES = """\
# The harness's own copies of what agents cite. One that does not match its pin stops start-up.
sources:
  # {about}
  - snapshot_refs: ["{name}@{pin:.12}", {ref}]
    path: {path}
    id_field: fairsharing_id
    sha256: "{pin}"
"""
_COMPILED = "Model-compiled from public facts. It is not FAIRsharing's, and nor are its ids."


def _files(export: PathLike | None) -> dict[str, bytes]:
    found = (path for path in sorted(TEMPLATE.rglob("*")) if path.is_file())
    files = {path.relative_to(TEMPLATE).as_posix(): path.read_bytes() for path in found}
    if export is not None:
        files[_CATALOGUE] = flat_catalogue(Path(export))
        del files[_CASES_OF_CATALOGUE]
    files["sources.yaml"] = _SOURCES.format(
        about=_COMPILED if export is None else "Your own export.",
        name="model-compiled-catalogue" if export is None else "exported-catalogue",
        ref=CATALOGUE_REF,
        path=_CATALOGUE,
        pin=sha256(files[_CATALOGUE]).hexdigest(),
    ).encode()
    # Git would otherwise change the line ends, and so the hashes, on Windows.
    files[".gitattributes"] = b"sources/** -text\nprofiles/** -text\nruns/** -text\n"
    return files


def init_site(folder: PathLike, *, catalogue: PathLike | None = None) -> Path:
    """Write a working site. If a file of it is there and differs, nothing is written.

    `catalogue` is an export of FAIRsharing, to use instead of the small model-compiled one.
    """
    folder = expanded(folder)
    files = {folder / name: data for name, data in _files(catalogue).items()}
    if taken := [p for p, data in files.items() if p.exists() and p.read_bytes() != data]:
        raise HarnessError(f"{taken[0]} is there already, and differs. Name another folder.")
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return folder
