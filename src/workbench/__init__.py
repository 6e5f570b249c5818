"""A flight recorder and cockpit for AI agents inside Jupyter."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, _, _PUBLIC_NAMES = lazy_loader.attach_stub(__name__, __file__)
# `import *` and `help` load all that is listed, and must work without any extra.
__all__ = [name for name in _PUBLIC_NAMES if name != "Conductor"]
__dir__ = __all__.copy


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """`%load_ext workbench`."""
    from workbench.notebook.extension import load

    load(shell)


def unload_ipython_extension(shell: "InteractiveShell") -> None:
    """`%unload_ext workbench`."""
    from workbench.notebook.extension import unload

    unload(shell)
