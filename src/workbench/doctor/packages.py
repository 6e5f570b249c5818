"""Whether the libraries and frameworks of this environment have versions that fit."""

from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

from workbench.doctor.diagnosis import Diagnosis
from workbench.doctor.environment import WORKBENCH, Environment
from workbench.integrations.base import integrations
from workbench.integrations.catalog import BUILT_IN


def check_dependencies(here: Environment) -> Iterator[Diagnosis]:
    text = f"Workbench {metadata.version(WORKBENCH)} on Python {here.version}, in {here.python}"
    yield Diagnosis("ok", text)
    for wanted in map(Requirement, metadata.requires(WORKBENCH) or ()):
        if wanted.marker is None and (unfit := _unfit(wanted, "Workbench", here)):
            yield unfit


def check_frameworks(here: Environment) -> Iterator[Diagnosis]:
    """It imports none. One that is in use already may also have failed to be patched."""
    fitting = {}
    for each in ({built_in.name: built_in for built_in in BUILT_IN} | integrations).values():
        wanted = Requirement(each.requirement) if each.requirement else None
        found = wanted and _installed(wanted)
        if wanted and found and (unfit := _unfit(wanted, f"Recording {each.name}", here)):
            yield unfit
        elif failure := getattr(each, "failure", None):
            cure = "Install another version of it, and restart the kernel."
            yield Diagnosis("problem", f"{each.name} can't be recorded: {failure}", cure)
        elif wanted and found:
            fitting[wanted.name] = f"{wanted.name} {found}"
    if fitting:
        yield Diagnosis("ok", ", ".join(fitting.values()))


def _unfit(wanted: Requirement, user: str, here: Environment) -> Diagnosis | None:
    found = _installed(wanted)
    if found and wanted.specifier.contains(found, prereleases=True):
        return None
    text = f"{user} needs {wanted}, and {found or 'none'} is installed."
    return Diagnosis("problem", text, f"Run: {here.install(str(wanted))}")


def _installed(wanted: Requirement) -> str | None:
    try:
        return metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        return None
