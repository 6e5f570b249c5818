"""Cuts text into overlapping windows."""

from dataclasses import dataclass

from workbench.workspace.errors import KnowledgeError


@dataclass(frozen=True)
class Chunk:
    """The text of an artifact from `start` up to `end`, in characters."""

    artifact_name: str
    index: int
    content: str
    start: int
    end: int


def check_settings(chunk_size: int, chunk_overlap: int) -> None:
    if not isinstance(chunk_size, int) or chunk_size <= 0:
        raise KnowledgeError(f"chunk_size must be a whole number above 0, not {chunk_size!r}")
    if not isinstance(chunk_overlap, int) or not 0 <= chunk_overlap < chunk_size:
        raise KnowledgeError(
            f"chunk_overlap must be a whole number from 0 to {chunk_size - 1}, "
            f"below chunk_size, not {chunk_overlap!r}"
        )


def chunk_text(text: str, *, chunk_size: int = 512, chunk_overlap: int = 64) -> list[str]:
    """Windows of `chunk_size` characters, overlapping by `chunk_overlap`, up to the text's end."""
    check_settings(chunk_size, chunk_overlap)
    if not isinstance(text, str):
        raise KnowledgeError(f"Only text (str) can be cut into chunks, not {type(text).__name__}")
    if not text:
        return []
    starts = range(0, max(len(text) - chunk_overlap, 1), chunk_size - chunk_overlap)
    return [text[start : start + chunk_size] for start in starts]


def joined(chunks: list[Chunk], overlap: int) -> str:
    """The text that they were cut from."""
    return "".join(chunk.content[overlap if chunk.index else 0 :] for chunk in chunks)
