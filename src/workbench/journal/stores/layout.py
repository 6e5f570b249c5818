"""Where the parts of a store are: files in its folder, or schemas at its URL."""

from pathlib import Path

MEMORY_FILE = "memory.db"
INDEX_FILE = "index.db"
ARTIFACTS_FOLDER = "artifacts"


def memory_in(store: Path | str) -> Path | str:
    return store / MEMORY_FILE if isinstance(store, Path) else store


def artifacts_in(store: Path | str) -> Path | str:
    return store / ARTIFACTS_FOLDER if isinstance(store, Path) else store
