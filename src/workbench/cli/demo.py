"""`workbench demo`."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.errors import WorkbenchError
from workbench.values.paths import expanded

STAY_OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
# It asks whether to fetch Jupyter's news even when there are none to fetch.
NO_PROMPT = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}}


def demo(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FOLDER] [-- JUPYTERLAB_OPTIONS]",
            help="Where the tutorials go (./workbench-demo), then any options for JupyterLab.",
            show_default=False,
        ),
    ] = None,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab after copying.")] = True,
) -> None:
    """Copy the tutorials to a folder and open JupyterLab on the first.

    Files that are already there are kept. Example: workbench demo tour -- --port=8890
    """
    lab_options = list(arguments or [])
    names_folder = lab_options and not lab_options[0].startswith("-")
    folder = expanded(lab_options.pop(0) if names_folder else "workbench-demo")
    if lab_options and not lab_options[0].startswith("-"):
        raise typer.BadParameter(f"expected one folder, but got {lab_options[0]!r} too")
    first = copy_tutorials(folder)
    out.print(f"The tutorials are in {folder.resolve()}. Start with {first.name}.")
    if launch:
        open_jupyterlab(first.resolve(), lab_options)


def tutorial_files() -> list[Path]:
    package = Path(__file__).parents[1]
    packaged = package / "tutorials"
    folder = packaged if packaged.is_dir() else package.parents[1] / "notebooks"  # If editable.
    return sorted(path for path in folder.iterdir() if path.suffix in {".ipynb", ".py"})


def copy_tutorials(folder: Path) -> Path:
    """Returns the first notebook's copy."""
    if folder.exists() and not folder.is_dir():
        raise WorkbenchError(f"{folder} is a file. Name a folder for the tutorials.")
    folder.mkdir(parents=True, exist_ok=True)
    sources = tutorial_files()
    for source in sources:
        target, content = folder / source.name, source.read_bytes()
        if not target.exists():
            target.write_bytes(content)
        elif target.read_bytes() != content:
            out.print(f"Kept your {target.name}. Delete it to get a fresh copy.")
    return folder / next(source.name for source in sources if source.suffix == ".ipynb")


def open_jupyterlab(notebook: Path, options: list[str]) -> None:
    """Serve in this process, and so with this environment's JupyterLab and Python."""
    # Otherwise a "python3" kernel in the user's home, without Workbench, could win.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    os.chdir(notebook.parent)

    from jupyterlab.labapp import LabApp

    defaults = [
        f"--ServerApp.root_dir={notebook.parent}",
        f"--LabApp.default_url=/lab/tree/{notebook.name}",
        *STAY_OFFLINE,
    ]
    # Jupyter refuses an option that is given twice.
    given = {option.partition("=")[0] for option in options}
    kept = [option for option in defaults if option.partition("=")[0] not in given]
    # In a folder of its own, so that the user's settings stay as they are.
    with TemporaryDirectory(prefix="workbench-demo-") as config:
        Path(config, "labconfig").mkdir()
        Path(config, "labconfig", "page_config.json").write_text(json.dumps(NO_PROMPT), "utf-8")
        paths = filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), config])
        os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(paths)
        LabApp.launch_instance(argv=[*kept, *options])
