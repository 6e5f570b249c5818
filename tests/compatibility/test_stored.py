import json
import shutil

import pytest

from tests.compatibility.sample import STORED, read


def as_far_as(found, expected):
    """What was found, less the fields that have been added since."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_far_as(found[key], expected[key]) for key in found if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
async def test_what_a_release_stored_opens_whole(archive, tmp_path, monkeypatch):
    shutil.unpack_archive(archive, tmp_path)
    monkeypatch.setenv("WORKBENCH_PRICES", str(tmp_path / "prices.jsonl"))
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert as_far_as(await read(tmp_path), expected) == expected
