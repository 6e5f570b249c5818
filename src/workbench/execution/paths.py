"""Paths in a workspace: one spelling for each, and always inside it."""

import mimetypes
import posixpath
import re
from collections.abc import Collection, Iterator

ROOT = "/workspace"
FOLDERS = ("scripts", "artifacts", "previews", "tmp")
"""Every command finds these."""
MAX_PATH = 512

_MAX_PART_BYTES = 255
_DRIVE = re.compile(r"[A-Za-z]:")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]+")

# Python's own table, so that a type does not depend on the machine's /etc/mime.types.
_OFFICE = "application/vnd.openxmlformats-officedocument."
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".docx": _OFFICE + "wordprocessingml.document",
    ".pptx": _OFFICE + "presentationml.presentation",
    ".xlsx": _OFFICE + "spreadsheetml.sheet",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown",
    ".ts": "text/typescript",
    ".webp": "image/webp",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}
_TEXT_TYPE = re.compile(
    r"text/|message/|application/(x-)?(c?sh|(la)?tex|javascript|jsonl?|sql|tcl|toml|xml|yaml)$"
    r"|.*\+(json|xml)$"
)


def folder_path(given: str) -> str:
    """Relative to the workspace, which itself is ".". Raises `ValueError` with the reason."""
    if not given.strip():
        raise ValueError("the path is blank")
    if len(given) > MAX_PATH + len(ROOT) + 1:
        raise ValueError(f"the path is over {MAX_PATH} characters long")
    if "\0" in given or _SURROGATE.search(given):
        raise ValueError("the path holds a NUL or invalid Unicode")
    if "\\" in given:
        raise ValueError("the path holds a backslash; separate folders with /")
    inside = given == ROOT or given.startswith(ROOT + "/")
    path = posixpath.normpath(given[len(ROOT) :].lstrip("/") if inside else given)
    if _DRIVE.match(path):
        raise ValueError("the path starts with a drive letter")
    if path.startswith("/"):
        raise ValueError(f"the path is absolute, and not under {ROOT}")
    if path == ".." or path.startswith("../"):
        raise ValueError("the path leads out of the workspace")
    if not path.strip():
        raise ValueError("the path is blank")
    if len(path) > MAX_PATH:
        raise ValueError(f"the path is over {MAX_PATH} characters long")
    if any(len(part.encode()) > _MAX_PART_BYTES for part in path.split("/")):
        raise ValueError(f"a name in the path is over {_MAX_PART_BYTES} bytes long")
    return path


def file_path(given: str) -> str:
    path = folder_path(given)
    if path == "." or given.rpartition("/")[2] in ("", ".", ".."):
        raise ValueError("the path names a folder, not a file")
    return path


def base_name(given: str) -> str:
    if "/" in given:
        raise ValueError("a file name holds no /")
    return file_path(given)


def parents(path: str) -> Iterator[str]:
    """Innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_of(paths: Collection[str]) -> set[str]:
    direct = {path.rpartition("/")[0] for path in paths} - {""}
    return {*FOLDERS, *direct, *(parent for folder in direct for parent in parents(folder))}


def obstacle(path: str, files: Collection[str], folders: Collection[str]) -> str | None:
    """Why there can't be a file at this path, beside those files and folders."""
    if path in folders:
        return f"{path} is a folder"
    blocker = next((parent for parent in parents(path) if parent in files), None)
    return blocker and f"{blocker} is a file, so {path} can't be inside it"


def import_path(filename: str) -> str:
    stem, extension = posixpath.splitext(re.split(r"[/\\]", filename)[-1])
    stem = _UNSAFE.sub("-", stem)[:160]
    extension = _UNSAFE.sub("-", extension)[:32].lower().rstrip(".")
    return f"inputs/{stem if stem.strip('.') else 'file'}{extension}"


def mime_type(path: str) -> str | None:
    return _TYPES.get(posixpath.splitext(path)[1].lower())


def is_text(mime: str | None) -> bool:
    """A file of unknown type is judged by its bytes."""
    return mime is None or bool(_TEXT_TYPE.match(mime.partition(";")[0].strip().lower()))
