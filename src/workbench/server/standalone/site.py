"""A site of the agent harness, for as long as the server runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NoReturn

from workbench.errors import WorkbenchError
from workbench.harness.runtime.conductor import Conductor
from workbench.harness.site.loading import Site
from workbench.harness.view_commands import DecideReferral, ReadReferral
from workbench.harness.web.service import HarnessService
from workbench.journal import commands
from workbench.journal.journal import Journal
from workbench.views.commands import parse, perform

_HARNESS_URL = "DD_HARNESS_URL"


@contextmanager
def open_site(site: Site, journal: Journal, address: str) -> Iterator[HarnessService]:
    """Leaving stops the site's agents, and closes the journal."""
    public = site.settings.get(_HARNESS_URL)
    site = replace(site, settings=site.settings | {_HARNESS_URL: public or address})
    with closing(journal), Conductor(site, workbench=journal) as conductor:
        service = HarnessService(conductor, public)
        with closing(_Referrals(service)):
            yield service


class _Referrals(commands.CommandServer):
    """Takes the cockpit's decisions, also on what an earlier process left waiting."""

    def __init__(self, service: HarnessService) -> None:
        self._site = service
        super().__init__(service.conductor.journal, self._decide)

    def owns(self, run_id: str) -> bool:
        return super().owns(run_id) or (not self._journal.closed and self._site.referred(run_id))

    def _decide(self, order: commands.PostedCommand) -> object:
        if not isinstance(parse(order.command), ReadReferral | DecideReferral):
            self.memory()
        return perform(self._journal, self, order)

    def memory(self) -> NoReturn:
        raise WorkbenchError("This needs the workbench that recorded the run to be open.")

    workspace = memory
