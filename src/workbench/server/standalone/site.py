"""A site of the agent harness, for as long as the server runs."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec

from workbench.core import harness_commands
from workbench.core.run import Run
from workbench.errors import WorkbenchError
from workbench.harness.conducting.conductor import Conductor
from workbench.harness.site.loading import Site
from workbench.harness.web.desk import Desk
from workbench.journal import commands
from workbench.journal.journal import Journal
from workbench.views import protocol

_HARNESS_URL = "DD_HARNESS_URL"


@contextmanager
def open_site(site: Site, journal: Journal, address: str) -> Iterator[Desk]:
    """Leaving stops the site's agents, and closes the journal."""
    public = site.settings.get(_HARNESS_URL)
    site = replace(site, settings=site.settings | {_HARNESS_URL: public or address})
    with closing(journal), Conductor(site, workbench=journal) as conductor:
        desk = Desk(conductor, public)
        with closing(_Referrals(desk)):
            yield desk


class _Referrals(commands.Desk):
    """Takes the cockpit's decisions, also on what an earlier process left waiting."""

    def __init__(self, desk: Desk) -> None:
        self._site = desk
        super().__init__(desk.conductor.journal, self._decide)

    def owns(self, run_id: str) -> bool:
        return super().owns(run_id) or (not self._journal.closed and self._site.referred(run_id))

    def _decide(self, order: commands.Order) -> object:
        conductor, run = self._site.conductor, Run(self._journal, order.run)
        match msgspec.convert(order.command, protocol.Command):
            case protocol.ReadReferral() as command:
                return asyncio.run(harness_commands.referral(conductor, run, command))
            case protocol.DecideReferral() as command:
                return asyncio.run(harness_commands.decide(conductor, run, command))
        raise WorkbenchError("This needs the workbench that recorded the run to be open.")
