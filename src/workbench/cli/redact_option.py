"""`--redact`, for the commands that send a run elsewhere."""

from typing import Annotated

import typer

from workbench.values.redaction import Redactor

RedactOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Also hide what this regular expression matches. It can be repeated.",
    ),
]


def redactor_for(patterns: list[str] | None) -> Redactor:
    try:
        return Redactor.from_option(patterns)
    except ValueError as error:
        raise typer.BadParameter(
            str(error).replace("redact=", "It"), param_hint="--redact"
        ) from None
