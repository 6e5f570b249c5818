"""The seven tools as a model reads of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from workbench.execution import inputs
from workbench.execution.config import ExecutionLimits


class Tool(NamedTuple):
    input: type[inputs.Input]
    changes_files: bool
    description: str

    def described(self, limits: ExecutionLimits) -> str:
        return self.description.format(**dict(limits), kib=limits.max_output_bytes / 1024)

    def schema(self) -> dict[str, Any]:
        return self.input.model_json_schema()


TOOLS = {
    "exec": Tool(
        inputs.Exec,
        True,
        "Run a Bash command in /workspace, with no network and no stdin. Files last from one "
        "command to the next; variables, processes, links and empty folders don't. The time limit "
        "is {default_timeout_seconds:g} s (timeoutSeconds, up to {max_timeout_seconds:g}), and "
        "{idle_timeout_seconds:g} s without output ends it too (python3 -u prints at once). You "
        "get the exit code, the first {kib:g} KiB of each stream and the changed files. The user "
        "sees only files that you promote.",
    ),
    "apply_patch": Tool(
        inputs.ApplyPatch,
        True,
        "Create, edit or delete text files with a unified diff: --- and +++ headers (/dev/null "
        "creates or deletes), then @@ hunks whose counts, positions and context match exactly. "
        "Either all of it applies, or nothing.",
    ),
    "import_files": Tool(
        inputs.ImportFiles,
        True,
        "Copy files that the user uploaded into the workspace, by their fileId.",
    ),
    "list_files": Tool(inputs.ListFiles, False, "List the workspace's files, with their sizes."),
    "read_file": Tool(
        inputs.ReadFile, False, "Read the first 16 KiB of a UTF-8 text file of at most 128 KiB."
    ),
    "preview_images": Tool(
        inputs.PreviewImages,
        False,
        "Look at PNG, JPEG, WebP or GIF files by path, or at the pages of a promoted PDF, DOCX, "
        "PPTX or XLSX file by artifactId. If the status is pending, call again.",
    ),
    "promote_artifact": Tool(
        inputs.PromoteArtifact, True, "Give a file, with the bytes that it has now, to the user."
    ),
}


class ToolHost(Protocol):
    """A workspace, as far as a toolset or a server of its tools has to know it."""

    @property
    def tool_names(self) -> Sequence[str]: ...

    @property
    def limits(self) -> ExecutionLimits: ...

    async def call(
        self, name: str, arguments: Any, /, *, deadline_seconds: float | None
    ) -> Any: ...
