import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import KnowledgeError, KnowledgeStore, chunk_text


def store_of(**texts):
    store = KnowledgeStore()
    for name, text in texts.items():
        store.add(name, text)
    return store


def names(store, query, **options):
    return [result.chunk.artifact_name for result in store.search(query, **options)]


def test_windows_overlap_until_one_reaches_the_end():
    chunks = KnowledgeStore().add("a", "x" * 1000)
    assert [(c.index, c.start, c.end) for c in chunks] == [
        (0, 0, 512),
        (1, 448, 960),
        (2, 896, 1000),
    ]
    assert (chunk_text(""), chunk_text("short")) == ([], ["short"])
    assert [len(chunk_text("x" * size)) for size in (512, 513, 960, 961)] == [1, 2, 2, 3]


@given(st.text(min_size=1, max_size=60), st.integers(1, 9), st.integers(0, 9))
def test_chunks_are_slices_that_cover_the_text(text, step, overlap):
    chunks = KnowledgeStore(chunk_size=step + overlap, chunk_overlap=overlap).add("a", text)
    assert all(chunk.content == text[chunk.start : chunk.end] for chunk in chunks)
    assert [chunk.start for chunk in chunks] == list(range(0, len(chunks) * step, step))
    assert [chunk for chunk in chunks if chunk.end == len(text)] == chunks[-1:]


@pytest.mark.parametrize(("size", "overlap"), [(0, 0), (-1, 0), (5, 5), (5, -1), (2.5, 0)])
def test_bad_chunk_settings_are_refused_at_once(size, overlap):
    with pytest.raises(KnowledgeError):
        KnowledgeStore(chunk_size=size, chunk_overlap=overlap)
    with pytest.raises(KnowledgeError):
        chunk_text("", chunk_size=size, chunk_overlap=overlap)


def test_adding_replaces_and_removing_tells_whether_it_did():
    store = store_of(a="walrus", empty="")
    assert store.add("a", "penguin") == store.get("a")
    assert (names(store, "walrus"), names(store, "penguin")) == ([], ["a"])
    assert (store.artifact_names, len(store), store.total_chunks()) == (["empty", "a"], 2, 1)
    assert [store.remove(name) for name in ("a", "a", "empty")] == [True, False, True]
    assert (store.get("a"), names(store, "penguin"), store.total_chunks()) == ([], [], 0)


@pytest.mark.parametrize(("name", "content"), [("", "x"), ("a", b"x")])
def test_a_bad_name_or_content_changes_nothing(name, content):
    store = store_of(a="kept")
    with pytest.raises(KnowledgeError):
        store.add(name, content)
    assert names(store, "kept") == ["a"]


@pytest.mark.parametrize(
    ("start", "end", "indexes"),
    [(0, 448, [0]), (0, 449, [0, 1]), (512, 896, [1]), (5, 5, []), (1000, 2000, [])],
)
def test_a_range_is_half_open(start, end, indexes):
    assert [chunk.index for chunk in store_of(a="x" * 1000).get_range("a", start, end)] == indexes


def test_one_shared_word_in_any_case_is_enough_and_nothing_is_stemmed():
    store = store_of(a="The API, déjà vu", b="किताब")
    assert names(store, "api usage") == names(store, "DÉJA\u0300") == ["a"]
    assert [names(store, query) for query in ("apis", "", "?!", "कुत्ता")] == [[]] * 4


def test_more_occurrences_rank_higher_and_ties_keep_indexing_order():
    store = store_of(z="cat", a="cat", often="cat cat cat")
    assert names(store, "cat") == ["often", "z", "a"]
    assert names(store, "cat", top_k=1) == ["often"]
    scores = [result.score for result in store.search("cat")]
    assert scores == pytest.approx([math.log(4), math.log(2), math.log(2)])


def test_a_rare_word_counts_for_more_than_one_in_every_chunk():
    store = store_of(a="the the the", b="the end", c="the start", d="the zebra")
    assert names(store, "the zebra")[0] == "d"


def test_one_artifact_may_give_several_results():
    assert names(store_of(a="cat " * 250), "cat") == ["a"] * 3
