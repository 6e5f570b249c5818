"""All the checks, for a terminal and for a kernel."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from workbench.doctor.diagnosis import Diagnosis
from workbench.doctor.environment import Environment, ProbeError, environment_of, own_environment
from workbench.doctor.jupyter import check_jupyter, check_kernels
from workbench.doctor.packages import check_dependencies, check_frameworks
from workbench.doctor.servers import running_servers, server_of_this_kernel
from workbench.doctor.storage import check_journal, check_sqlite, check_store
from workbench.journal.journal import Journal
from workbench.sandbox import SandboxError, choose_provider

Report = dict[str, list[Diagnosis]]

_MARKS = {"ok": "✓", "note": "-", "warning": "!", "problem": "✗"}


def examine(store: str, jupyter_python: str | None = None) -> Report:
    """Takes this environment for the kernel's."""
    here = own_environment()
    return _report(here, _jupyters(here, jupyter_python), check_store(store))


def examine_kernel(journal: Journal) -> Report:
    return _report(own_environment(), _own_jupyter(), check_journal(journal))


def count(report: Report, level: str) -> int:
    return sum(each.level == level for section in report.values() for each in section)


def as_text(report: Report) -> str:
    lines = []
    for title, section in report.items():
        lines.append(title)
        for each in section:
            details = "\n".join(filter(None, [each.text, each.cure]))
            lines.append(f"  {_MARKS[each.level]} {indent(details, '    ').lstrip()}")
    counts = {level: count(report, level) for level in ("problem", "warning")}
    found = " and ".join(f"{n} {level}{'s' * (n > 1)}" for level, n in counts.items() if n)
    return "\n".join([*lines, f"{found or 'No problems'} found."])


def _report(here: Environment, jupyter: Iterable[Diagnosis], store: Iterable[Diagnosis]) -> Report:
    report = {"Kernel": list(check_dependencies(here)), "Jupyter": []}
    try:
        report["Jupyter"].extend(jupyter)
    except ProbeError as error:
        cure = "Name the Python that runs Jupyter: workbench doctor --jupyter PYTHON"
        report["Jupyter"].append(Diagnosis("problem", str(error), cure))
    sqlite = check_sqlite()
    return report | {
        "Store": [sqlite] if sqlite.level == "problem" else [sqlite, *store],
        "Frameworks": list(check_frameworks(here)),
        "Sandbox": [_sandbox()],
    }


def _jupyters(here: Environment, python: str | None) -> Iterator[Diagnosis]:
    found = [environment_of(python)] if python else running_servers()
    distinct = list({each.python: each for each in found}.values())
    if not distinct:
        cure = "For another, start it first, or name its Python with --jupyter."
        yield Diagnosis("note", "No server is running, so this environment's is checked.", cure)
    for jupyter in distinct or [here]:
        yield from check_jupyter(jupyter)
        yield from check_kernels(jupyter)


def _own_jupyter() -> Iterator[Diagnosis]:
    if jupyter := server_of_this_kernel():
        yield from check_jupyter(jupyter)
    else:
        yield Diagnosis(
            "note",
            "Not checked, because no Jupyter on this machine shows this kernel.",
            "VS Code and Colab fetch anywidget themselves. A remote Jupyter needs it installed.",
        )


def _sandbox() -> Diagnosis:
    """Only the default is tried."""
    try:
        return Diagnosis("ok", f"{choose_provider().name} starts")
    except (SandboxError, OSError) as error:
        text = "The default sandbox is unavailable. Only shells and generated tools need one."
        return Diagnosis("warning", text, str(error))
