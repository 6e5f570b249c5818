"""The commit that the working directory is at."""

import re
from pathlib import Path

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def current_commit() -> str | None:
    """Read from git's files, since starting git would take longer than a short run does."""
    try:
        here = Path.cwd()
        places = (folder / ".git" for folder in (here, *here.parents))
        git = next((place for place in places if place.exists()), None)
        found = _head_of(git) if git else ""
    except (OSError, ValueError):
        return None
    return found if _COMMIT.fullmatch(found) else None


def _head_of(git: Path) -> str:
    if git.is_file():  # A worktree or a submodule.
        git = git.parent / _text(git).removeprefix("gitdir: ")
    if not (head := _text(git / "HEAD")).startswith("ref: "):
        return head
    branch = head.removeprefix("ref: ")
    if (git / "commondir").exists():
        git /= _text(git / "commondir")
    if (git / branch).exists():
        return _text(git / branch)
    packed = (line.partition(" ") for line in _text(git / "packed-refs").splitlines())
    return next((commit for commit, _, name in packed if name == branch), "")


def _text(file: Path) -> str:
    return file.read_text("utf-8").strip()
