import json

SPAN = {"traceId": "ab" * 16, "id": "cd" * 8, "name": "step", "timestamp": 10**15, "duration": 1}


def test_only_a_long_import_shows_progress_and_it_leaves_none(kernel, tmp_path):
    (tmp_path / "trace.json").write_text(json.dumps([SPAN]))
    kernel.run("from workbench import Workbench\nfrom workbench.widgets import progress")

    def shown(quiet_seconds):
        source = f"progress._QUIET_SECONDS = {quiet_seconds}\nrun = Workbench().load('trace.json')"
        return kernel.run(source)

    assert shown(600).items == []
    long = shown(0)
    assert "Importing: 0%" in str(long.messages)
    assert [item["data"] for item in long.items] == [{"text/plain": ""}]
