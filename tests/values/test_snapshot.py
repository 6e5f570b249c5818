import dataclasses
import enum
import json
from base64 import b64decode
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import PurePosixPath

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import Limits
from workbench.values.markers import marker_kind
from workbench.values.snapshot import snapshot, snapshot_mapping
from workbench.values.times import from_ns, to_ns


def strict(value):
    return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())


@dataclasses.dataclass
class Reading:
    value: float
    key: str = dataclasses.field(default="hidden", repr=False)


class Model(pydantic.BaseModel):
    value: float
    password: pydantic.SecretStr = pydantic.SecretStr("hunter2")


class Colour(enum.StrEnum):
    RED = "red"


@pytest.mark.parametrize("wrap", [lambda v: v, Reading, lambda v: Model(value=v)])
def test_nan_and_infinities_stay_distinct_from_each_other_and_null(wrap):
    copies = [json.dumps(strict(snapshot(wrap(float(v))))) for v in ("nan", "inf", "-inf")]
    assert len(set(copies)) == 3
    assert not any("null" in copy for copy in copies)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime(2026, 1, 2, tzinfo=UTC), "2026-01-02T00:00:00+00:00"),
        ({10, 9, "a"}, [9, 10, "a"]),
        ((1, (2,)), [1, [2]]),
        (
            {1: "a", "1": "b", None: "c", (1, 2): "d"},
            {"1": "a", "1 (2)": "b", "None": "c", "(1, 2)": "d"},
        ),
        ({Colour.RED: Colour.RED}, {"red": "red"}),
        (Decimal("1.10"), "1.10"),
        (PurePosixPath("a/b"), "a/b"),
        (np.array([[1, 2]]), [[1, 2]]),
        (np.float32(0.5), 0.5),
        (np.bool_(True), True),
        (np.datetime64("2026-01-02T00:00:00.000000001"), "2026-01-02T00:00:00.000000001"),
        (2**70, 2**70),
        (Reading(1.5), {"value": 1.5}),
        (Model(value=1), {"value": 1.0, "password": "SecretStr('**********')"}),
        ("before \ud83d after", "before \ufffd after"),
        ("\ud83d\ude00", "😀"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_become_plain_json(value, expected):
    assert strict(snapshot(value)) == expected
    assert snapshot_mapping({"key": value}) == {"key": expected}


def test_bytes_are_marked_and_whole():
    marker = snapshot(b"\xff\x00")
    assert (marker_kind(marker), b64decode(marker["base64"])) == ("bytes", b"\xff\x00")


def test_an_integer_too_long_to_print_is_kept_in_hex():
    assert int(strict(snapshot_mapping({"n": 10**5000}))["n"], 16) == 10**5000


def test_a_cycle_is_marked_and_a_repeat_is_not():
    shared = [1]
    value = {"a": shared, "b": shared}
    value["self"] = value
    assert snapshot(value) == {"a": [1], "b": [1], "self": {"$wb": "cut", "reason": "cycle"}}


def test_depth_is_kept_to_the_limit():
    value = []
    for _ in range(2000):
        value = [value]
    copy, depth = snapshot(value), 0
    while isinstance(copy, list):
        copy, depth = copy[0], depth + 1
    assert (depth, copy) == (100, {"$wb": "cut", "reason": "depth"})


def test_size_is_kept_to_the_limit_and_a_cut_is_stated():
    limits = Limits(value_bytes=1000)
    copy = snapshot_mapping({"fits": "x" * 1000, "long": "é" * 501, "more": 1}, limits)
    assert copy["fits"] == "x" * 1000
    assert copy["long"] == {"$wb": "cut", "reason": "size", "size": 1002, "preview": "é" * 500}
    assert copy["more"] == 1


def test_a_value_that_doubles_at_each_level_is_cut():
    value = [0]
    for _ in range(80):
        value = [value, value]
    assert '"size"' in json.dumps(snapshot(value, Limits(value_bytes=10_000)))


def test_a_huge_array_is_cut_without_being_listed():
    copy = snapshot(np.broadcast_to(np.zeros(1), 10**11))
    assert (copy["reason"], copy["size"]) == ("size", 8 * 10**11)


def test_an_object_that_cannot_be_read_is_described():
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    assert snapshot([Hostile(), 1]) == ["<Hostile: reading it raised RuntimeError>", 1]


def test_an_iterator_is_not_consumed():
    items = iter([1, 2])
    snapshot(items)
    assert list(items) == [1, 2]


def test_a_limit_must_be_positive():
    with pytest.raises(ValueError, match="value_depth"):
        Limits(value_depth=0)


scalars = st.none() | st.integers() | st.floats() | st.binary() | st.datetimes()
any_text = st.text(st.characters(exclude_categories=()))
values = st.recursive(
    scalars | any_text,
    lambda inner: st.lists(inner) | st.dictionaries(scalars | any_text, inner) | st.sets(scalars),
    max_leaves=12,
)


@given(values)
def test_any_snapshot_survives_strict_json_and_a_second_snapshot(value):
    copy = snapshot(value)
    assert strict(copy) == copy == snapshot(copy)


@given(st.integers(0, 4 * 10**15))
def test_times_keep_their_microseconds(microseconds):
    assert to_ns(from_ns(microseconds * 1000 + 999)) == microseconds * 1000
