"""A site of `workbench init`, with more agents, on `workbench serve`'s server."""

from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.harness.stranger import Stranger, spec_of
from tests.support.standalone import Standalone
from workbench.harness import init_site
from workbench.harness.site.loading import load_site

ARCHIVE = Path(__file__).with_name("archive_agent.py")


@contextmanager
def edited(path):
    document = yaml.safe_load(path.read_text())
    yield document
    path.write_text(yaml.safe_dump(document))


@contextmanager
def served_site(folder, **options):
    """The server has `site`, its folder, and `stranger`, an agent that follows a script."""
    init_site(folder)
    with (
        Stranger(spec_of("retrieval")).serving() as stranger,
        Stranger(spec_of("none", contract_version="0.12.0")).serving() as dated,
    ):
        with edited(folder / "agents.yaml") as listed:
            listed["agents"] += [
                {"start": f"{ARCHIVE}:depositor"},
                {"url": stranger.url},
                {"name": "dated", "url": dated.url},
            ]
        with edited(folder / "profiles" / "default.yaml") as profile:
            profile["agents"] |= {"archive.depositor": "deposit", "stranger.retrieval": "advise"}
            profile["refuse_unresolved_evidence"] = False
        with Standalone(folder / ".workbench", site=load_site(folder), **options) as served:
            served.site, served.stranger = folder, stranger
            yield served
