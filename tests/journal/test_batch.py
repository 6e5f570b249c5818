import pytest

from workbench.journal.batch import LARGE_VALUE_BYTES, decode_records, encode_records
from workbench.journal.pieces import size_of_value
from workbench.journal.records import EventEmitted
from workbench.values.markers import marker_kind
from workbench.values.redaction import DEFAULT_REDACTOR


@pytest.mark.parametrize("before", [0, 1, *range(3_900, 4_100, 7), 7_500])
@pytest.mark.parametrize("after", [0, 1])
def test_a_value_just_too_large_is_set_apart_wherever_it_lies_in_a_batch(before, after):
    texts = ["a" * before] * bool(before) + ["\n" + "b" * (LARGE_VALUE_BYTES - 3)] + ["c"] * after
    blobs = {}
    events = [EventEmitted("e", data={"text": text}, time=1) for text in texts]
    data = encode_records(events, 1, DEFAULT_REDACTOR, blobs)
    kinds = [marker_kind(record.data["text"]) for record in decode_records(data)]
    assert kinds == [None] * bool(before) + ["blob"] + [None] * after
    assert [*filter(None, map(size_of_value, blobs.values()))] == [LARGE_VALUE_BYTES + 1]
    assert not data.endswith(b"\n")
