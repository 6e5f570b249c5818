"""`workbench lint` and `workbench verify`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.cli.harness.shared import printable

EnvelopeArgument = Annotated[Path, typer.Argument(help="A run's envelope.json.")]


def _conclude(verdict: object, violations: list[str]) -> None:
    out.print(printable(verdict), style="red" if violations else None)
    if violations:
        raise typer.Exit(1)


def lint(
    spans: Annotated[Path, typer.Argument(help="A run's spans.jsonl.")], envelope: EnvelopeArgument
) -> None:
    """Check a stored run against the grounding rules, offline. Exits with 1 on a violation."""
    from workbench.harness.records.audit import lint_files

    verdict = lint_files(spans, envelope)
    _conclude(verdict, verdict.violations)


def verify(
    envelope: EnvelopeArgument,
    sources: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default $DD_SOURCES_CONFIG, else ./sources.yaml."),
    ] = None,
) -> None:
    """Check a stored run's evidence against the pinned sources. Exits with 1 on a violation."""
    from workbench.harness.records.audit import verify_file
    from workbench.harness.site.loading import is_site, read_settings, site_sources
    from workbench.harness.site.sources import read_sources

    settings = read_settings(Path())
    if sources is None and (is_site() or settings.get("DD_SOURCES_CONFIG")):
        pinned = site_sources(Path(), settings)
    else:
        pinned = read_sources(sources or Path("sources.yaml"))
    verdict = verify_file(envelope, pinned)
    _conclude(verdict, verdict.violations)
