import base64
import hashlib
import json
import random

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import StoreError
from workbench.journal import pieces
from workbench.journal.pieces import Joiner, split

IMAGE = base64.b64encode(random.Random(0).randbytes(300_000)).decode()


def message(number):
    return {"role": "user", "content": random.Random(number).randbytes(750).hex()}


def stored(*values):
    blobs = {}
    for value in values:
        split(json.dumps(value).encode(), blobs)
    return sum(map(len, blobs.values()))


@given(st.lists(st.tuples(st.text('a}\\",é', max_size=4), st.integers(0, 9000)), max_size=12))
def test_any_bytes_come_back_exactly(runs):
    data, blobs = "".join(text * count for text, count in runs).encode(), {}
    marker, used = split(data, blobs), set()
    assert Joiner().join(marker["hash"], blobs.get, used) == data
    assert used | {marker["hash"]} == blobs.keys()
    assert all(hashlib.sha256(blob).hexdigest() == digest for digest, blob in blobs.items())


@pytest.mark.parametrize(
    "shape",
    [
        lambda history: {"messages": history, "tools": [message(-n) for n in range(1, 9)]},
        lambda history: history[-40:],
        json.dumps,
        lambda history: "\n".join(each["content"] for each in history),
    ],
    ids=["with tools", "the last messages", "as JSON text", "as one prompt"],
)
def test_a_history_that_is_resent_takes_little_more_than_its_text(shape):
    history = [message(number) for number in range(200)]
    calls = [shape(history[:count]) for count in range(20, 201, 2)]
    assert stored(*calls) < 2 * len(json.dumps(history))


def test_an_image_is_stored_once_whatever_stands_around_it():
    shapes = [{"url": f"data:image/png;base64,{IMAGE}"}, {"data": IMAGE}]
    assert stored(*shapes, json.dumps(shapes)) < 310_000


def test_a_value_that_lacks_a_piece_is_gone():
    blobs = {}
    root = split(json.dumps([message(n) for n in range(30)]).encode(), blobs)["hash"]
    for missing in blobs:
        left = {digest: blob for digest, blob in blobs.items() if digest != missing}
        assert Joiner().join(root, left.get) is None


def add(blobs, data):
    blobs[hashlib.sha256(data).hexdigest()] = data
    return hashlib.sha256(data).digest()


@pytest.mark.parametrize("piece", [b"", b"x", b"x" * 100_000], ids=len)
def test_pieces_that_make_up_more_than_their_root_says_are_refused_at_once(piece):
    blobs = {}
    member = add(blobs, b"\0wbP" + zstandard.compress(piece))
    for _ in range(40):
        member = add(blobs, b"\0wbG" + member * 64)
    root = add(blobs, b"\0wbV" + (50_000).to_bytes(8) + member)
    with pytest.raises(StoreError, match="damaged"):
        Joiner().join(root.hex(), blobs.get)


@settings(max_examples=60)
@given(st.integers(0, 60_000), st.binary(max_size=40), st.integers(0, 5))
def test_a_value_is_cut_the_same_way_whatever_was_cut_before_it(at, inserted, seed):
    chosen = random.Random(seed)
    first = b"".join(chosen.choices([b"a" * 900, b"}", b"\\", b"b" * 9000, b"cd"], k=60))
    second = first[:at] + inserted + first[at:]
    pieces._latest.clear()
    alone = split(second, fresh := {})
    split(first, {})
    assert (split(second, later := {}), later) == (alone, fresh)
