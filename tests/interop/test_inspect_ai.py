import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.interop import reading
from tests.interop.reading import asked, calls_of, counts_of, import_value, outline, spans_of
from workbench import TraceFileError
from workbench.journal.journal import Journal
from workbench.values.limits import Limits


def test_a_real_log_in_both_formats(tmp_path, imported):
    script = Path(__file__).with_name("inspect_logs.py")
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, script, tmp_path], check=True, cwd=tmp_path, env=environment)
    for name in ("log.eval", "log.json"):
        run = import_value(tmp_path / name)
        chat = "   chat model"
        assert outline(run) == [
            *("sums #1", " solvers", "  generate", chat, "   add (error)", chat, "   helper"),
            *("    helper", f"  {chat}", chat, " scorers", "  includes"),
            *("sums #2 (error)", " solvers", "  generate", f"{chat} (error)"),
        ]
        assert counts_of(run)[-2:] == (60, 8)
        assert asked(run, calls_of(run)[1])[-1] == f"tool: {'Too large. ' * 30}"
        assert spans_of(run)[0].attributes["inspect.sample.scores"]["includes"]["value"] == "C"
    data = (tmp_path / "log.eval").read_bytes()
    with pytest.raises(TraceFileError, match="Inspect log that is cut off at byte 2,000"):
        imported(data[:2000])
    with ZipFile(tmp_path / "log.eval") as archive:
        at = archive.getinfo("samples/1_epoch_1.json").header_offset + 400
    with pytest.raises(TraceFileError, match=r"in samples/1_epoch_1\.json, it.* damaged"):
        imported(data[:at] + bytes(8) + data[at + 8 :])
    with pytest.raises(TraceFileError, match="larger than the limit"):
        imported(data, Journal(limits=Limits(import_bytes=len(data))))


def test_an_early_log_nests_by_steps_and_a_sample_without_events_has_its_messages(imported):
    answer = {"role": "assistant", "content": "tc://a"}
    usage = {"input_tokens": 10, "output_tokens": 2, "reasoning_tokens": 30, "total_tokens": 42}
    output = {"model": "m", "choices": [{"message": answer}], "usage": usage}
    model = {"event": "model", "model": "google/m", "input": [], "output": output}
    events = [
        {"event": "step", "action": "begin", "name": "solve"},
        {"event": "tool", "id": "c", "function": "ask", "result": "ok", "events": [model]},
        {"event": "step", "action": "end", "name": "solve"},
    ]
    samples = [
        {"id": 1, "transcript": {"events": events, "content": {"a": "long"}}},
        {"id": 2, "messages": [answer], "model_usage": {"google/m": usage}},
    ]
    run = imported(json.dumps({"eval": {"task": "t"}, "samples": samples}))
    assert outline(run) == ["t #1", " solve", "  ask", "   chat m", "t #2", " chat"]
    assert reading.answered(run, calls_of(run)[0]) == ["assistant: long"]
    assert counts_of(run)[-2:] == (20, 64)
    with pytest.raises(TraceFileError, match="without samples"):
        imported({"eval": {"task": "t"}, "samples": None})
