"""A team's store behind a pooler, or at another address than the one that was given."""

import re
import socket

import pytest
import yaml
from typer.testing import CliRunner

from tests.support.needs import program
from tests.support.postgres import Postgres
from workbench import StoreError, Workbench
from workbench.cli.app import app


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("setting", ["server_round_robin = 0", "server_round_robin = 1"])
@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_a_pooler_that_shares_sessions_is_refused(postgres, postgres_url, tmp_path, mode, setting):
    program("bwrap")
    with postgres.pooled(postgres_url, mode, setting, "min_pool_size = 3") as url:
        with pytest.raises(StoreError, match="pooler in transaction or statement mode"):
            Workbench(store=url)
        deployment = {
            "executionWorkspaces": {"enabled": True},
            "infrastructure": {
                "database": url,
                "objectStorage": {"workspaces": "files"},
                "sandbox": "bubblewrap",
            },
        }
        (config := tmp_path / "workers.yaml").write_text(yaml.safe_dump(deployment))
        checked = command("worker", "--check", "--config", config)
        assert "pool_mode = session" in str(checked.exception)


def test_a_pooler_in_session_mode_works(postgres, postgres_url):
    with postgres.pooled(postgres_url, "session") as url, Workbench(store=url) as wb:
        wb.emit("pooled")
        wb.flush()
        with Workbench(store=postgres_url) as direct:
            assert [run.status for run in direct.runs()] == ["running"]


def test_a_wrong_role_or_database_is_an_error_also_without_passwords(postgres_url):
    with Postgres("trust") as server:
        for wrong in ("workbench@{}/nowhere", "nobody@{}/postgres"):
            with pytest.raises(StoreError, match="does not exist"):
                Workbench(store=f"postgresql://{wrong.format(f'127.0.0.1:{server.port}')}")


def test_runs_that_waited_for_a_wrong_address_can_be_brought_in(postgres, postgres_url):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        wrong = postgres_url.replace(f":{postgres.port}/", f":{port}/")
        with Workbench(store=wrong) as wb, wb.record("astray"), wb.span("step"):
            wb.score("fit", 1)
    listed = command("spool").output
    assert postgres.password not in listed
    [name] = re.findall(rf"(\w+) +1 run for\s+\S+:{port}/", listed)
    assert command("spool", name, "--store", postgres_url).exit_code == 0
    with Workbench(store=postgres_url) as wb:
        run = wb.get_run("astray")
        assert (run.status, len(run.spans()), len(run.annotations())) == ("finished", 1, 1)
    assert name not in command("spool").output
