import copy
import gc
import json
import tracemalloc
from dataclasses import dataclass, field

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.values.canonical import canonical
from workbench.values.interning import Conversions, decode_object, to_json
from workbench.values.limits import Limits
from workbench.values.redaction import Redactor
from workbench.values.snapshot import snapshot, snapshot_mapping

ALIKE = st.sampled_from([1, 1.0, True, None, float("nan"), "", b"", (), [], "1", 2**70, "\ud800"])
FIELDS = st.dictionaries(st.sampled_from(["a", "b", 1, "1"]), ALIKE, max_size=3)
HISTORIES = st.lists(FIELDS, min_size=3, max_size=6)


@settings(max_examples=300)
@given(HISTORIES)
def test_values_that_are_equal_or_encode_alike_are_not_taken_for_each_other(history):
    recorded = snapshot_mapping({"input": {"messages": history}})["input"]
    assert json.dumps(json.loads(to_json(recorded)), sort_keys=True) == json.dumps(
        snapshot({"messages": history}), sort_keys=True
    )
    one_by_one = msgspec.json.encode([canonical(each) for each in history], order="sorted")
    assert to_json(canonical(history), sort=True) == one_by_one


def test_a_message_is_copied_once_and_a_later_change_to_it_is_seen():
    history = [{"role": "user", "content": [str(n)]} for n in range(3)]
    first = snapshot_mapping({"m": history})["m"]
    history[1]["content"].append("more")
    second = snapshot_mapping({"m": history})["m"]
    assert first[0] is second[0]
    assert (first[1]["content"], second[1]["content"]) == (["1"], ["1", "more"])


def test_the_limits_hold_for_what_is_known():
    history = [{"content": "x" * 100}] * 3
    snapshot_mapping({"m": history})
    assert "$wb" in json.dumps(snapshot_mapping({"m": history}, Limits(value_bytes=150)))
    assert "$wb" in json.dumps(snapshot_mapping({"m": history}, Limits(value_depth=1)))


def test_a_changed_copy_is_searched_for_secrets_again():
    redactor, history = Redactor(), canonical([{"content": str(n)} for n in range(3)])
    assert redactor.value(history) == history
    edited = copy.deepcopy(history)
    edited[0]["content"] = "password=hunter2hunter2"
    assert "hunter2" not in to_json(redactor.value(edited)).decode()


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_body_reads_as_it_does_without_interning(separators):
    body = {"messages": [{"b": "é", "a": 1.0}, {"a": 1}, 5], "n": [], "model": "m"}
    read = decode_object(json.dumps(body, separators=separators).encode())
    assert to_json(read) == msgspec.json.encode(body)


@dataclass
class Note:
    parts: list = field(default_factory=list)


def test_an_object_is_converted_again_only_after_a_change_and_is_not_kept_alive():
    seen = []
    convert = Conversions(lambda note: seen.append(repr(note)))
    note = Note([Note()])
    convert(note), convert(note)
    note.parts[0].parts.append(1)
    convert(note)
    assert len(seen) == 2
    del note
    gc.collect()
    assert not convert._known


def shared_parts():
    part = {"text": "x" * 1000}
    for _ in range(14):
        part = {"left": part, "right": part}
    return [part] * 3


def family():
    parent = {"text": "x" * 50_000}
    parent["children"] = [{"parent": parent} for _ in range(3)]
    return parent


def recorded(value):
    return snapshot_mapping({"m": value}, Limits(value_bytes=100_000))["m"]


@pytest.mark.parametrize(
    ("make", "copy_of"),
    [
        (shared_parts, recorded),
        (lambda: [{"text": "x" * 5_000_000}] * 3, recorded),
        (lambda: [{"image": b"x" * 5_000_000}] * 3, recorded),
        (family, recorded),
        (family, canonical),
    ],
)
def test_what_is_past_the_limit_or_holds_itself_is_never_encoded_whole(make, copy_of):
    value = make()
    tracemalloc.start()
    try:
        copied = copy_of(value)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "$wb" in json.dumps(copied)
    assert peak < 2_000_000
