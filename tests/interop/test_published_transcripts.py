import json

import pytest
import zstandard

from tests.interop.reading import calls_of, counts_of, import_value, records_of, spans_of
from tests.support.needs import shared
from workbench import TraceFileError, Workbench


@pytest.fixture(params=range(11))
def sample(request):
    folder = shared("data", "transcripts")
    entry = json.loads((folder / "manifest.json").read_text())[request.param]
    return folder / entry["file"], entry


def test_counts_and_words(sample):
    path, entry = sample
    run = import_value(path)
    models, tools = calls_of(run), calls_of(run, "tool")
    found = {
        "model_calls": len(models),
        "tool_calls": len(tools),
        "failed_tool_calls": sum(span.end_status == "error" for span in tools),
        "input_tokens": counts_of(run)[-2],
        "output_tokens": counts_of(run)[-1],
    }
    expected = {key: entry[key] for key in found if entry[key] is not None}
    assert {key: found[key] for key in expected} == expected
    exchanges = [span.exchange(run[0].resolve) for span in models + tools]
    assert any(entry["phrase"] in repr((each.output, each.output_messages)) for each in exchanges)
    assert "user" in [message.role for message in exchanges[0].input_messages]


def test_its_transcript_has_each_call_once(sample):
    path, entry = sample
    said = Workbench().load(path).transcript()
    assert entry["model_calls"] in (None, said.turn.nunique())
    assert (said.tool.notna().sum(), said.rewritten.sum()) == (entry["tool_calls"], 0)
    assert said.text.str.contains(entry["phrase"], regex=False).any()


def test_saved_on_windows_or_with_zstd(sample, imported):
    data = sample[0].read_bytes()
    if sample[1]["format"] != "inspect":
        resaved = b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n")
        assert records_of(imported(zstandard.compress(resaved))) == records_of(imported(data))
    with pytest.raises(TraceFileError, match=r"cut off .*(line|byte) \d"):
        imported(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("name", ["out.otlp.json", "out.wbrun"])
def test_exported_and_imported_again(sample, tmp_path, name):
    def meaning(run):
        return {
            span.id: (span.facts, span.error, span.exchange(run[0].resolve).output_messages)
            for span in spans_of(run)
        }

    wb = Workbench()
    first = wb.load(sample[0])
    assert meaning(import_value(first.export(tmp_path / name))) == meaning((wb.journal, first.id))
