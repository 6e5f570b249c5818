"""Whether a Jupyter can show what a kernel sends it."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

from workbench.doctor.diagnosis import Diagnosis
from workbench.doctor.environment import (
    WORKBENCH,
    Environment,
    ProbeError,
    environment_of,
    workbench_source,
)

_FRONT_ENDS = {"jupyterlab": "JupyterLab", "notebook": "Notebook", "voila": "Voila"}
_MANAGER = "@jupyter-widgets/jupyterlab-manager"
_OLDEST_PYTHON, _OLDEST_LAB = (3, 11), (4, 4)


def check_jupyter(jupyter: Environment) -> Iterator[Diagnosis]:
    packages = jupyter.packages
    found = [f"{title} {packages[name]}" for name, title in _FRONT_ENDS.items() if name in packages]
    if not found:
        cure = f"Run: {jupyter.install('jupyterlab')}"
        yield Diagnosis("problem", f"{jupyter.python} has no Jupyter front end.", cure)
        return
    yield Diagnosis("ok", f"{', '.join(found)}, in {jupyter.python}")
    yield _widgets(jupyter)
    yield _panel(jupyter)


def check_kernels(jupyter: Environment) -> Iterator[Diagnosis]:
    """Those that have a Python of their own."""
    for name, command in sorted(jupyter.kernels.items()):
        is_ipykernel = any(word.startswith("ipykernel") for word in command)
        if not is_ipykernel or not Path(command[0]).match("*/python*"):
            continue
        try:
            kernel = environment_of(command[0])
        except ProbeError as error:
            cure = f"If it is gone, run: jupyter kernelspec remove {name}"
            yield Diagnosis("warning", f"The kernel {name} is broken. {error}", cure)
            continue
        if found := kernel.packages.get(WORKBENCH):
            yield Diagnosis("ok", f"The kernel {name} has Workbench {found}")
        else:
            yield Diagnosis(
                "warning", f"The kernel {name} lacks Workbench.", _get_workbench(kernel)
            )


def _widgets(jupyter: Environment) -> Diagnosis:
    anywidget, ipywidgets = version("anywidget"), version("ipywidgets")
    theirs, manager = jupyter.extensions.get("anywidget"), jupyter.extensions.get(_MANAGER)
    is_old = _minor(ipywidgets) < (8, 0)
    wanted = [f"anywidget=={anywidget}", "ipywidgets>=7.8.5,<8" if is_old else "ipywidgets>=8.1"]
    cure = _then_restart(f"Run: {jupyter.install(*wanted)}")
    if not (theirs and manager):
        cause = f"it lacks {'jupyterlab_widgets' if theirs else 'anywidget'}"
    elif _minor(theirs) != _minor(anywidget):
        cause = f"it has anywidget {theirs} and the kernel has {anywidget}"
    elif is_old != (_minor(manager) < (4, 0)):
        text = f"Jupyter's widgets are not made for the kernel's ipywidgets {ipywidgets}."
        return Diagnosis("warning", f"{text} Some may fail to draw.", cure)
    else:
        return Diagnosis("ok", f"Interactive views, with anywidget {theirs}")
    return Diagnosis("problem", f"Jupyter shows only static views, because {cause}.", cure)


def _panel(jupyter: Environment) -> Diagnosis:
    ours, theirs = version(WORKBENCH), jupyter.packages.get(WORKBENCH)
    cure = _get_workbench(jupyter)
    if not theirs:
        text = "There is no side panel, because Jupyter's environment lacks Workbench."
    elif theirs != ours:
        text = f"The side panel is from Workbench {theirs}, and may not read the runs of {ours}."
    elif WORKBENCH not in jupyter.extensions:
        text = "There is no side panel, because Jupyter does not find Workbench's extension."
        cure = f"Run: {jupyter.install('--force-reinstall', '--no-deps', workbench_source())}"
    elif _minor(jupyter.packages.get("jupyterlab", "0")) < _OLDEST_LAB:
        text = "The side panel needs JupyterLab 4.4 or later."
        cure = f"Run: {jupyter.install('jupyterlab>=4.4')}"
    else:
        return Diagnosis("ok", f"The side panel, from Workbench {theirs}")
    return Diagnosis("warning", text, _then_restart(cure))


def _get_workbench(environment: Environment) -> str:
    if _minor(environment.version) < _OLDEST_PYTHON:
        return f"Its Python is {environment.version}. Make it anew with 3.11 or later."
    return f"Run: {environment.install(workbench_source())}"


def _then_restart(cure: str) -> str:
    return f"{cure}\nThen restart Jupyter."


def _minor(number: str) -> tuple[int, ...]:
    return Version(number.rstrip("+")).release[:2]
