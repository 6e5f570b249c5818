"""Unified diffs, read and applied strictly: counts, positions and context must match."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field

from workbench.execution.errors import ExecutionError, failed, invalid
from workbench.execution.paths import file_path

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_METADATA = re.compile(
    r"diff |index |Index: |={8}|(new|deleted) file mode |(old|new) mode |(dis)?similarity index "
)
_BINARY = re.compile(r"Binary files |GIT binary patch")
_RENAME = re.compile(r"(rename|copy) (from|to) ")
_BOM = "\ufeff"


@dataclass
class Hunk:
    start: int
    """How many lines of the old file come before it."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's mark (" ", "-" or "+") and its text, with its ending if it has one."""


@dataclass
class FilePatch:
    path: str
    creates: bool
    deletes: bool
    hunks: list[Hunk]


def parse(patch: str) -> list[FilePatch]:
    return _Parser(patch).files()


class _Parser:
    def __init__(self, patch: str) -> None:
        text = patch.removeprefix(_BOM)
        first_header = re.search(r"^--- .*", text, re.MULTILINE)
        if first_header and first_header[0].endswith("\r"):
            # The patch itself was saved with CRLF, which says nothing of the file's endings.
            text = text.replace("\r\n", "\n")
        self._lines = text.removesuffix("\n").split("\n")
        self._at = 0

    def _error(self, problem: str) -> ExecutionError:
        line = min(self._at + 1, len(self._lines))
        return invalid(f"Line {line} of the patch: {problem}", line=line)

    def _peek(self) -> str | None:
        return self._lines[self._at] if self._at < len(self._lines) else None

    def files(self) -> list[FilePatch]:
        found: dict[str, FilePatch] = {}
        headless = False
        while (line := self._peek()) is not None:
            if line.startswith("--- "):
                each, headless = self._file(), False
                if found.setdefault(each.path, each) is not each:
                    raise invalid(f"The patch names {each.path} twice; give it one header")
                continue
            if _BINARY.match(line):
                raise self._error("binary patches are not supported")
            if _RENAME.match(line):
                raise self._error("renames are not supported; use mv in a command")
            if line.strip() and not _METADATA.match(line):
                raise self._error(
                    "the hunk above has more lines than its @@ line counts"
                    if found and line[0] in " +-"
                    else "expected a unified diff's header, such as --- a/file"
                )
            if headless and line.startswith("diff "):
                break
            headless |= line.startswith("diff ")
            self._at += 1
        if headless or not found:
            raise self._error("expected a file's --- and +++ headers and a hunk before here")
        return list(found.values())

    def _file(self) -> FilePatch:
        old, new = self._header("--- "), self._header("+++ ")
        # In `--- b/x` and `+++ b/x`, b is a folder.
        if old != new:
            old, new = old and old.removeprefix("a/"), new and new.removeprefix("b/")
        try:
            paths = {file_path(each) for each in (old, new) if each is not None}
        except ValueError as error:
            raise invalid(f"Line {self._at} of the patch: {error}", line=self._at) from None
        if len(paths) != 1:
            problem = "renames are not supported" if paths else "both sides are /dev/null"
            raise invalid(f"Line {self._at} of the patch: {problem}", line=self._at)
        hunks: list[Hunk] = []
        end = shift = 0
        while not hunks or (self._peek() or "").startswith("@@"):
            hunk, end, shift = self._hunk(end, shift)
            hunks.append(hunk)
        return FilePatch(paths.pop(), old is None, new is None, hunks)

    def _header(self, mark: str) -> str | None:
        line = self._peek() or ""
        if not line.startswith(mark):
            raise self._error(f"expected a {mark.strip()} header")
        self._at += 1
        name = line[len(mark) :].partition("\t")[0].strip()
        if len(name) > 1 and name[0] == name[-1] == '"':
            # Git quotes unusual names as C strings of UTF-8 bytes.
            with suppress(UnicodeError):
                name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1").decode()
        return None if name == "/dev/null" else name

    def _hunk(self, end: int, shift: int) -> tuple[Hunk, int, int]:
        """`end` is where the last hunk ended, and `shift` the lines added less those removed."""
        header = _HUNK.match(self._peek() or "")
        if not header:
            raise self._error("expected a hunk's header, such as @@ -1,3 +1,4 @@")
        old_at, old, new_at, new = (int(number or 1) for number in header.groups())
        # A side without lines names the line before it.
        hunk = Hunk(old_at - 1 if old else old_at)
        if hunk.start < end or not (old or new):
            raise self._error("the hunk is empty, out of order or overlaps the one before")
        if (expected := hunk.start + shift + bool(new)) != new_at:
            raise self._error(f"the hunk's new position must be +{expected}, not +{new_at}")
        end, shift = hunk.start + old, shift + new - old
        self._at += 1
        while old or new:
            line = self._peek()
            # Editors strip the space from an empty line of context.
            mark = "?" if line is None else line[:1] or " "
            old, new = old - (mark in " -"), new - (mark in " +")
            if line is None or mark not in " +-" or min(old, new) < 0:
                raise self._error("the hunk's lines don't add up to the counts of its @@ line")
            self._at += 1
            unterminated = (self._peek() or "").startswith("\\")
            self._at += unterminated
            hunk.lines.append((mark, line[1:] + ("" if unterminated else "\n")))
        return hunk, end, shift


def apply(patch: FilePatch, data: bytes | None) -> bytes | None:
    """The file's new content. None stands for no file."""
    path = patch.path
    if patch.creates and data is not None:
        raise failed(f"The patch creates {path}, which exists", path=path)
    if data is None and not patch.creates:
        raise failed(f"The patch changes {path}, which does not exist", path=path)
    if data and b"\0" in data:
        raise failed(f"{path} is binary, and can't be patched", path=path)
    # Lines that are not UTF-8 match nothing, and pass through unharmed.
    text = (data or b"").decode(errors="surrogateescape")
    spelled = any(line.startswith(_BOM) for hunk in patch.hunks for _, line in hunk.lines)
    bom = _BOM if text.startswith(_BOM) and not spelled else ""
    text = _edited(patch, _LINE.findall(text, len(bom)))
    if patch.deletes and text:
        raise failed(f"The patch deletes {path}, but leaves lines in it", path=path)
    return None if patch.deletes else (bom + text).encode(errors="surrogateescape")


def _edited(patch: FilePatch, old: list[str]) -> str:
    path, lines = patch.path, [line for hunk in patch.hunks for line in hunk.lines]
    # A patch that spells out a CR, or a missing final newline, is taken at its word on that.
    spells_cr = any(text.endswith("\r\n") for _, text in lines)
    spells_end = any(not text.endswith("\n") for _, text in lines)
    crlf = 2 * sum(line.endswith("\r\n") for line in old) > sum(line[-1] == "\n" for line in old)
    ending = "\r\n" if crlf else "\n"
    keeps_open_end = bool(old) and not old[-1].endswith("\n") and not spells_end
    if keeps_open_end:
        old[-1] += ending
    new: list[str] = []
    at = 0
    for hunk in patch.hunks:
        if hunk.start > len(old):
            raise failed(f"A hunk starts past the end of {path}, line {len(old)}", path=path)
        new += old[at : hunk.start]
        at = hunk.start
        for mark, text in hunk.lines:
            if mark == "+":
                new.append(text if spells_cr else text.replace("\n", ending))
                continue
            found = old[at] if at < len(old) else None
            if found != text and (spells_cr or found != text.replace("\n", "\r\n")):
                has = "the file has ended" if found is None else f"it is {found[:200]!r}"
                message = f"The patch expects line {at + 1} of {path} to be {text[:200]!r}, but "
                raise failed(message + has, path=path, line=at + 1)
            new += [old[at]] if mark == " " else []
            at += 1
    new += old[at:]
    if any(not line.endswith("\n") for line in new[:-1]):
        raise failed(f"The patch puts lines after the unterminated last line of {path}", path=path)
    if keeps_open_end and new:
        new[-1] = new[-1].removesuffix(ending if new[-1].endswith(ending) else "\n")
    return "".join(new)
