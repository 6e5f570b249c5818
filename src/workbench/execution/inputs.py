"""What the tools take. Python spells the fields in snake_case, and JSON in camelCase."""

import re
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from workbench.execution.paths import base_name, file_path, folder_path

MAX_PATCH_BYTES = 256 * 1024
FILE_KIND = "workspace.file"
CELL_RANGE = re.compile(
    r"(?:(?P<sheet>.+)!)?"
    r"(?P<cells>\$?[A-Za-z]{1,3}\$?[1-9]\d{0,6}(?::\$?[A-Za-z]{1,3}\$?[1-9]\d{0,6})?)"
)


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _patch(text: str) -> str:
    if len(text.encode()) > MAX_PATCH_BYTES:
        raise ValueError(f"it is over {MAX_PATCH_BYTES // 1024} KiB")
    return _text(text)


def _cell_range(text: str) -> str:
    if not CELL_RANGE.fullmatch(text):
        raise ValueError("expected a range such as A1:D20 or Sheet1!A1:D20")
    return text


FilePath = Annotated[str, AfterValidator(file_path)]
FolderPath = Annotated[str, AfterValidator(folder_path)]
Name = Annotated[str, Field(max_length=255), AfterValidator(_text)]
Pages = Annotated[list[Annotated[int, Field(ge=1, le=100_000)]], Field(min_length=1, max_length=12)]


class Input(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, strict=True, populate_by_name=True
    )


class ExpectedOutput(Input):
    kind: Name | None = Field(
        default=None, description='"directory" expects a file beneath the path.'
    )
    path: str
    promote: bool = Field(default=False, description="Give it to the user if the command succeeds.")

    @field_validator("path")
    @classmethod
    def _path(cls, path: str, known: ValidationInfo) -> str:
        return folder_path(path) if known.data.get("kind") == "directory" else file_path(path)


class Exec(Input):
    command: Annotated[str, Field(max_length=65_536), AfterValidator(_text)]
    cwd: FolderPath | None = Field(
        default=None, description="The folder to run in, for this call only."
    )
    timeout_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    expected_outputs: list[ExpectedOutput] = Field(default=[], max_length=32)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({each.path for each in self.expected_outputs}) < len(self.expected_outputs):
            raise ValueError("expectedOutputs names a path twice")
        return self


class ApplyPatch(Input):
    patch: Annotated[str, Field(max_length=MAX_PATCH_BYTES), AfterValidator(_patch)]


class FileToImport(Input):
    file_id: Name
    path: FilePath | None = Field(
        default=None, description="By default, inputs/ and the upload's name."
    )


class ImportFiles(Input):
    files: list[FileToImport] = Field(min_length=1, max_length=16)


class ListFiles(Input):
    pass


class ReadFile(Input):
    path: FilePath


class PreviewImages(Input):
    artifact_id: Name | None = None
    path: FilePath | None = None
    paths: list[FilePath] | None = Field(default=None, min_length=1, max_length=12)
    max_images: int = Field(default=12, ge=1, le=12)
    pages: Pages | None = Field(default=None, description="Of a PDF or DOCX artifact, from 1.")
    slides: Pages | None = Field(default=None, description="Of a PPTX artifact, from 1.")
    sheets: list[Name] | None = Field(default=None, min_length=1, max_length=12)
    ranges: list[Annotated[Name, AfterValidator(_cell_range)]] | None = Field(
        default=None, min_length=1, max_length=12, description="Of an XLSX artifact: Sheet1!A1:D20."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.artifact_id, self.path, self.paths].count(None) != 2:
            raise ValueError("give exactly one of artifactId, path and paths")
        if not self.artifact_id and (self.pages or self.slides or self.sheets or self.ranges):
            raise ValueError("pages, slides, sheets and ranges need an artifactId")
        return self


class PromoteArtifact(Input):
    path: FilePath
    kind: Name = FILE_KIND
    filename: Annotated[str, AfterValidator(base_name)] | None = None
    mime_type: Name | None = None


class Upload(Input):
    filename: Name
    checksum: str
    mime_type: Name | None = None
