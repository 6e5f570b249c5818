import json
import shutil

import pytest

from tests.compatibility.recordings import AGENTS, RECORDED
from workbench import Workbench


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("archive", sorted(RECORDED.glob("*.zip")), ids=lambda path: path.stem)
async def test_what_a_release_recorded_replays(archive, name, tmp_path, server, exporter):
    shutil.unpack_archive(archive, tmp_path)
    ran = []
    with Workbench(store=tmp_path / "store") as wb:
        wb.instrument()
        with wb.replay(name) as again:
            answer = await AGENTS[name](wb, lambda: ran.append(name))
        assert again.report().matched
    assert answer == json.loads((tmp_path / "answers.json").read_text())[name]
    assert (ran, server.requests) == ([], [])
