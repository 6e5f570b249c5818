"""A little fuzzing of each parser, and the kinds of input that once broke one."""

import json
from pathlib import Path

import pytest

from tests.faults.fuzz import accepts, trials
from tests.faults.parsers import DEPLOYMENT, PARSERS, PRICE, bundle_seeds, import_bundle_members
from workbench import TraceFileError, Workbench
from workbench.analysis.prices import own_prices
from workbench.errors import WorkbenchError
from workbench.execution.config import load_deployment
from workbench.harness.files import parse_yaml

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


@pytest.mark.parametrize("name", PARSERS)
def test_a_changed_input_is_read_or_refused_in_the_parsers_own_way(name):
    for data, fault in trials(PARSERS[name], count=25, seed=0):
        if fault:
            raise AssertionError(f"The input was {data!r}") from fault


def test_the_fuzzer_finds_a_fault():
    careless = PARSERS["sizes"]._replace(parse=lambda path: path.read_text("ascii"))
    assert any(isinstance(fault, UnicodeError) for _, fault in trials(careless, count=100, seed=0))


@pytest.mark.parametrize("name", ["deployment", "profiles", "cases"])
@pytest.mark.parametrize(
    "value",
    [
        *(f"!!{tag} hunter2" for tag in ("bool", "timestamp", "int", "float", "map", "set")),
        *('!!int ""', '!!float ""', "!!map [hunter2]", r'"hunter2\ud800"'),
    ],
)
def test_a_yaml_value_that_does_not_fit_its_type_is_refused_by_line(tmp_path, name, value):
    (file := tmp_path / "input").write_text(f"a: 1\nb: {value}")
    with pytest.raises(WorkbenchError, match="line 2") as raised:
        PARSERS[name].parse(file)
    assert name != "deployment" or "hunter2" not in str(raised.value)


def test_an_emoji_that_is_escaped_as_in_json_reads_whole():
    assert parse_yaml(json.dumps({"a": "🙂"}).encode(), "it") == {"a": "🙂"}


def test_a_tilde_that_names_no_user_is_part_of_the_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = json.loads(json.dumps(DEPLOYMENT).replace('"files"', '"~no such user"'))
    assert load_deployment(config).root.root == str(Path.cwd() / "~no such user")
    with Workbench(store="~no such store") as wb:
        wb.emit("said")
        wb.run.export("~draft.wbrun")
        assert list(wb.load("~draft.wbrun").events().event_type) == ["said"]
    assert {path.name for path in tmp_path.iterdir()} == {"~no such store", "~draft.wbrun"}


def bundle_with(folder, key, value):
    def change(found):
        return found | {key: value} if key in found else found

    manifest, *records = bundle_seeds(folder)[0].decode().splitlines()
    changed = [json.dumps(json.loads(line, object_hook=change)) for line in records]
    return "\n".join([manifest, *changed, ""]).encode()


@pytest.mark.parametrize("key", ["created_at", "last_accessed"])
def test_a_bundle_with_a_time_outside_the_calendar_is_refused(tmp_path, key):
    (file := tmp_path / "input").write_bytes(bundle_with(tmp_path, key, "0001-01-01T00:00+23:59"))
    with pytest.raises(TraceFileError, match="out of range"):
        import_bundle_members(file)


@pytest.mark.parametrize("key", ["span", "trace"])
def test_a_bundle_with_empty_ids_can_be_exported_again(tmp_path, key):
    assert accepts(PARSERS["bundle"], bundle_with(tmp_path, key, ""))


def test_a_negative_price_is_reported_and_not_used(tmp_path, monkeypatch, caplog):
    (file := tmp_path / "prices").write_text(
        json.dumps(PRICE | {"price": {"input": -1, "output": 1}})
    )
    monkeypatch.setenv("WORKBENCH_PRICES", str(file))
    assert own_prices() == {}
    assert "is not a price" in caplog.text
