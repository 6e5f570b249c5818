"""What an integration declares, and how it is checked and switched on."""

import logging
import pkgutil
from contextlib import ExitStack
from typing import ClassVar

from workbench.calls.recording import instrumented
from workbench.util.imports import when_imported
from workbench.util.patching import Around, patch

logger = logging.getLogger(__name__)

ON = "on"
OWN_LOOP_ATTRIBUTE = "workbench.own_loop"
"""True on the span of an agent whose user, and not its framework, may call the tools."""

integrations: dict[str, "Integration"] = {}


class Integration:
    """Makes a framework's calls pass the chain, from the moment that the framework is imported.

    Args:
        name: As `wb.instrument()` lists it.
        module: The framework's top-level module.
        requirement: Its distribution and the versions that this fits, such as `tiny>=1.2`.
        private_names: Each that this needs, as `module:Class._name`.

    Example:
        import colorsys

        from workbench import Integration, Workbench

        class Colours(Integration):
            name, module = "Colours", "colorsys"

        Colours.register()
        with Workbench() as wb:
            assert wb.instrument().frameworks["Colours"] == "on"
    """

    name: ClassVar[str]
    module: ClassVar[str]
    requirement: ClassVar[str | None] = None
    private_names: ClassVar[tuple[str, ...]] = ()
    covers: ClassVar[str] = ""
    """What of it is traced and replayed, for `print(wb.instrument())`."""
    scopes: ClassVar[tuple[str, ...]] = ()
    """How the names of the tracers begin that make spans of its agents and tools."""
    is_framework_of_agents: ClassVar[bool] = True

    def __init__(self) -> None:
        self.failure: str | None = None
        self.is_installed = self._traces = False
        self.installed, self._tracing = ExitStack(), ExitStack()

    @classmethod
    def register(cls) -> None:
        """Add it in this process, in place of any of its name. A package uses an entry point."""
        if earlier := integrations.get(cls.name):
            earlier.remove()
        integrations[cls.name] = added = cls()
        added.activate(traces=bool(instrumented))

    def install(self) -> None:
        """Patch the framework to make `Call`s. It stays so, and they idle where nobody listens."""

    def trace(self, until: ExitStack) -> None:
        """Switch on the framework's own spans, and put on the stack what undoes that."""

    def is_framework(self, module: object) -> bool:
        """A module of the user's own may have the same name."""
        return True

    def patch(self, owner: object, name: str, around: Around) -> None:
        """From now on call `around` in place of that function, with it and then its arguments."""
        patch(owner, name, around, self.installed)

    def state(self) -> str:
        if self.failure:
            return f"failed: {self.failure}"
        if self.is_installed:
            return ON
        return "not installed" if self._unmet() is None else "on once imported"

    def activate(self, *, traces: bool) -> None:
        self._traces = traces
        self._tracing.close()
        when_imported(self.module, self._on_import)

    def remove(self) -> None:
        self._traces, self.is_installed = False, True
        self._tracing.close()
        self.installed.close()

    def _on_import(self, module: object) -> None:
        self._tracing.close()
        try:
            if not self.is_framework(module):
                return
            if unmet := not self.is_installed and self._unmet():
                raise ImportError(unmet)
            for name in self.private_names:
                pkgutil.resolve_name(name)
            if not self.is_installed:
                self.install()
                self.is_installed = True
            if self._traces:
                self.trace(self._tracing)
            self.failure = None
        except Exception as error:
            self._tracing.close()
            if not self.is_installed:
                self.installed.close()
            self.failure = f"{type(error).__name__}: {error}"
            logger.warning("Workbench can't follow the calls of %s", self.name, exc_info=True)

    def _unmet(self) -> str | None:
        """Why the installed version does not fit: empty if it does, and None if there is none."""
        from importlib.metadata import PackageNotFoundError, version

        from packaging.requirements import Requirement

        if self.requirement is None:
            return ""
        wanted = Requirement(self.requirement)
        try:
            found = version(wanted.name)
        except PackageNotFoundError:
            return None
        fits = wanted.specifier.contains(found, prereleases=True)
        return "" if fits else f"it needs {wanted}, and {found} is installed"
