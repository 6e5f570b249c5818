import enum
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest
from pydantic_ai import BinaryContent, ModelRetry
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart

from workbench import MemoryEntry, RecordedError, ReplayError, ReplayWarning
from workbench.replay.decoding import decode
from workbench.values.classes import Classes


class Colour(enum.Enum):
    RED = (1, 0)


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Place:
    at: Point
    colour: Colour


class Trip(pydantic.BaseModel, extra="allow"):
    stops: list[Place]
    link: pydantic.HttpUrl | None = None


class Refused(Exception):
    def __init__(self, who, *, code):
        super().__init__(f"{who} said no")
        self.code = code


class Plain:
    def __init__(self):
        self.size = 3


@pytest.fixture
def round_trip(wb):
    def round_trip(value):
        give = wb.effect("give")(lambda: value)
        with wb.record("value") as run:
            give()
        with wb.replay(run):
            return give()

    return round_trip


@pytest.mark.parametrize(
    "value",
    [
        Trip(stops=[Place(Point(1, 2), Colour.RED)], link="https://a.test/", note=(1,)),
        (1, [2.5, None], {3}, frozenset("a"), deque([1]), range(3)),
        deque([1], maxlen=2),
        {1: "a", "1": "b", (2, 3): "c", "$t": "d", "$wb": "blob"},
        [b"\xff\x00", bytearray(b"a"), "lone \ud83d one", 2**80, float("inf"), 1j],
        [datetime(2026, 1, 2, tzinfo=ZoneInfo("Europe/Paris")), datetime(2026, 1, 2, tzinfo=UTC)],
        [date(2026, 1, 2), timedelta(1, 2, 3), Decimal("1.10"), uuid4(), Path("a/b")],
        [Counter("aab"), OrderedDict(b=1, a=2), defaultdict(list, a=[1])],
        [np.float32(1.5), np.arange(6).reshape(2, 3), np.array(["a", "bc"])],
        [pd.Timestamp("2026-01-02", tz="Asia/Tokyo"), pd.Timedelta("1h"), pd.NA, pd.NaT],
        MemoryEntry(content="kept"),
        ModelRequest.user_text_prompt("hi"),
        ModelResponse([ToolCallPart("search", {"q": 1})]),
        BinaryContent(b"\x89PNG", media_type="image/png"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_result_comes_back_as_its_type(round_trip, value):
    served = round_trip(value)
    assert served is not value
    assert repr(served) == repr(value)


def test_a_frame_keeps_its_dtypes_and_index(round_trip):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int64"),
            "name": ["a", None],
            "kind": pd.Categorical(["x", "y"], ordered=True),
            "when": pd.to_datetime(["2026-01-01", None], utc=True),
            "share": [0.5, np.nan],
            "any": [(1,), "b"],
        },
        index=pd.date_range("2026-01-01", periods=2, name="day"),
    )
    for each in (frame, frame.set_index(["name", "share"]), frame.iloc[:0], pd.DataFrame()):
        pd.testing.assert_frame_equal(round_trip(each), each)
    pd.testing.assert_series_equal(round_trip(frame["when"]), frame["when"])


def invalid():
    with pytest.raises(pydantic.ValidationError) as raised:
        Trip(stops=3)
    return raised.value


@pytest.mark.parametrize(
    ("error", "detail"),
    [
        (Refused("Ann", code=7), lambda e: (str(e), e.code)),
        (ModelRetry("again"), lambda e: e.message),
        (ModelHTTPError(429, "m", {"a": 1}), lambda e: (str(e), e.status_code, e.body)),
        (FileNotFoundError(2, "No such file", "a.txt"), lambda e: (str(e), e.filename)),
        (FileExistsError(17, "File exists", "a.txt", None, "b.txt"), str),
        (ModuleNotFoundError("No module", name="absent"), lambda e: e.name),
        (KeyError("a"), str),
        (ExceptionGroup("many", [ValueError("a")]), lambda e: repr(e.exceptions)),
        (invalid(), lambda e: [(each["loc"], each["msg"]) for each in e.errors()]),
    ],
)
def test_an_error_comes_back_as_its_type(wb, error, detail):
    @wb.effect
    def fail():
        raise error

    with wb.record("failed") as run, pytest.raises(type(error)):
        fail()
    with wb.replay(run), pytest.raises(type(error)) as raised:
        fail()
    assert raised.value is not error
    assert detail(raised.value) == detail(error)


def test_a_redefined_class_is_the_one_that_comes_back(wb):
    def define(extra):
        fields = {"text": (str, ...), **extra}
        answer = pydantic.create_model("Answer", **fields)

        @wb.effect
        def ask() -> list[answer]:
            return [answer(text="hi")]

        return answer, ask

    with wb.record("old") as run:
        define({})[1]()
    answer, ask = define({"score": (int, 5)})
    with wb.replay(run):
        assert ask() == [answer(text="hi", score=5)]
    with pytest.raises(ReplayError, match="gained a field 'score'"), wb.replay(run):
        define({"score": (int, ...)})[1]()


def test_a_plain_object_needs_an_annotation(wb, round_trip, caplog):
    @wb.effect
    def make() -> Plain:
        return Plain()

    with wb.record("plain") as run:
        make()
    with wb.replay(run):
        assert make().size == 3
    with pytest.raises(ReplayError, match="an object of class Plain"):
        round_trip(Plain())
    assert "'give' can't be replayed" in caplog.text


def test_a_stored_name_imports_and_calls_nothing():
    def stored(form, name):
        return {"$t": form, "v": {}, "class": name, "args": [], "message": "m"}

    with pytest.raises(ReplayError, match="not loaded"):
        decode(stored("dataclass", "colorsys_too:Thing"), Classes(), "result")
    with pytest.warns(ReplayWarning):
        assert type(decode(stored("error", "wave:Error"), Classes(), "error")) is RecordedError
    assert "wave" not in sys.modules
    for form in ("dataclass", "model", "enum", "namedtuple", "struct", "object", "url"):
        with pytest.raises(ReplayError, match=f"is no {form} here"):
            decode(stored(form, f"{__name__}:Plain"), Classes(), "result")


class Price(msgspec.Struct):
    cents: int

    def __post_init__(self):
        self.cents *= 100


def test_a_struct_comes_back_as_its_post_init_left_it(round_trip):
    assert round_trip(Price(2)).cents == 200
