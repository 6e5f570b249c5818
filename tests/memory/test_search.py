from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import LocalMemoryStore, MemoryEntry
from workbench.memory import schema
from workbench.memory.terms import index_terms, query_terms
from workbench.util.awaiting import run_sync


@pytest.fixture(params=["FTS5", "no FTS5", "PostgreSQL"])
def store(request, monkeypatch):
    if request.param == "PostgreSQL":
        return LocalMemoryStore(request.getfixturevalue("memory_url"))
    if request.param == "no FTS5":
        monkeypatch.setattr(schema, "has_fts5", lambda _: False)
    return LocalMemoryStore(":memory:")


def skill(name, trigger, version=1):
    return {"name": name, "description": "", "trigger": trigger, "version": version}


@pytest.mark.parametrize("blank", ["", " \n\t"])
async def test_a_blank_query_gives_the_newest_that_pass_the_filters(remember, found, blank):
    await remember("a", "b", "c", source_agent="x")
    await remember("other", source_agent="y")
    await remember("old", source_agent="x", created_at=datetime.now(UTC) - timedelta(days=1))
    assert await found(blank, k=2, source_agent="x") == ["c", "b"]
    assert await found(blank, k=0) == []


async def test_words_match_in_any_order(remember, found):
    await remember("User prefers tetrahedral elements", "Unrelated")
    assert await found("elements user") == ["User prefers tetrahedral elements"]


async def test_the_best_match_comes_first_however_recently_another_was_read(remember, found):
    await remember("coarse mesh solver", "mesh of a net", "soup", "meshugga")
    await found("net")
    assert await found("mesh solver") == ["coarse mesh solver", "mesh of a net"]


async def test_stop_words_do_not_drown_a_query_but_are_found_alone(remember, found):
    await remember("To be or not to be", "The cat is on the mat", "zebra crossing")
    assert await found("Where is the zebra?") == ["zebra crossing"]
    assert await found("Where is the giraffe?") == []
    assert await found("to be or not") == ["To be or not to be"]


async def test_an_acronym_is_not_taken_for_a_stop_word(remember, found):
    await remember("US office", "UK office")
    assert (await found("the US office"))[0] == "US office"


async def test_punctuation_and_search_keywords_are_plain_text(remember, found):
    text = "POL-358: don't deploy"
    await remember(text)
    for query in ("POL-358", "don't", "don\u2019t", '"deploy', "deploy AND", "NEAR(pol, x)"):
        assert await found(query) == [text], query
    for query in ("a:b", "NOT", "*", '"', "%", "_", "dep*", "AND", "'", "^x", "\0", "terms:x"):
        assert await found(query) == [], query


async def test_two_characters_are_found_inside_chinese_japanese_and_korean(remember, found):
    texts = ["明天在北京开会", "東京で会議があります", "서울에서 만나요"]
    await remember(*texts)
    assert [await found(query) for query in ("北京", "会議", "서울")] == [[text] for text in texts]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Café in Łódź", "cafe"),
        ("Café in Łódź", "lodz"),
        ("cafe", "CAFE\u0301"),
        ("Straße", "STRASSE"),
        ("Київ", "КИЇВ"),
        ("l'été", "ete"),
        ("Maria's book", "maria"),
        ("call getUserName first", "user name"),
        ("call getUserName first", "getusername"),
        ("call get_user_name first", "getUserName"),
        ("parseHTTPResponse", "http"),
        ("see src/main.py", "main"),
        ("e-mail", "email"),
        ("likes C++", "c++"),
        ("uses C++17", "C++"),
        ("uses C++", "C++20"),
        ("用C++写", "C++"),
        ("Objective-C++ code", "C++"),
        ("F#8", "F#"),
        ("runs Python3.11", "python"),
        ("a sha256 sum", "SHA"),
        ("我的猫很可爱", "猫"),
        ("猫が好き", "猫はどこ"),
        ("我养了一只猫", "我的猫叫什么"),
        ("我养了一只猫", "猫呢"),
        ("집에 간다", "집은 어디"),
        ("책을 읽었다", "책에서는"),
        ("用Python写代码", "python"),
        ("ｺｰﾋｰを飲む", "コーヒー"),
        ("ฉันชอบกาแฟมาก", "กาแฟ"),
        ("मुझे किताब पसंद है", "किताब"),
        ("launch 🚀", "🚀"),
    ],
)
async def test_other_spellings_find_the_entry(remember, found, text, query):
    await remember(text, "likes C# and कुत्ता")
    assert await found(query) == [text]


async def test_a_piece_of_a_word_or_a_particle_alone_finds_nothing(remember, found):
    await remember("東京は大きい", "我的书", "나는 간다", "plain C17", "user1")
    for query in ("北京", "猫はどこ", "我们的猫", "나를", "C++", "user2"):
        assert await found(query) == [], query


async def test_a_whole_identifier_beats_its_parts(remember, found):
    await remember("ticket POL-358", "358 pol", "POL-12", "version 1.5", "15 apples")
    assert (await found("POL-358"))[0] == "ticket POL-358"
    assert await found("15") == ["15 apples"]


async def test_words_are_stemmed():
    store = LocalMemoryStore(":memory:")
    await store.store(MemoryEntry(content="She was running experiments"))
    assert len(await store.recall("runs")) == len(await store.recall("experiment")) == 1


async def test_a_very_long_query_works(remember, found):
    await remember("word7")
    assert await found(" ".join(f"word{n}" for n in range(20_000))) == ["word7"]


@settings(max_examples=150)
@given(st.text(max_size=30))
def test_any_text_with_a_term_finds_itself(text):
    async def stored_and_found():
        store = LocalMemoryStore(":memory:")
        await store.store(MemoryEntry(content=text))
        return bool(await store.recall(text))

    assert set(query_terms(text)) <= set(index_terms(text))
    assert run_sync(stored_and_found()) == bool(index_terms(text) or not text.strip())


async def test_filters_combine_and_minimums_are_inclusive(remember, found):
    passing = {"source_agent": "a", "confidence": 0.5, "reliability_score": 0.5}
    await remember("note kept", **passing)
    for field, value in {"source_agent": "b", "confidence": 0.4, "reliability_score": 0.4}.items():
        await remember("note", **{**passing, field: value})
    hits = await found("note", k=1, source_agent="a", min_confidence=0.5, min_reliability=0.5)
    assert hits == ["note kept"]


async def test_without_a_type_all_types_are_searched(remember, found):
    for kind in ("semantic", "episodic", "procedural", "tool"):
        await remember(f"{kind} note", memory_type=kind)
    assert len(await found("note", skill_name="ignored here")) == 4
    assert await found("note", memory_type="semantic") == ["semantic note"]


async def test_episodes_come_newest_first(remember, found):
    await remember("deploy failed badly", "lunch", "a deploy", memory_type="episodic")
    assert await found("deploy failed", memory_type="episodic") == [
        "a deploy",
        "deploy failed badly",
    ]


async def test_skills_match_by_trigger_and_rank_by_reliability_version_and_access(remember, found):
    old = datetime.now(UTC) - timedelta(days=1)
    for content, structured, fields in [
        ("v1 fresh", skill("a", "Deploy the APP"), {}),
        ("v2", skill("a", "deploy the app", 2), {"last_accessed": old}),
        ("v1 stale", skill("b", "redeploy the apps"), {"last_accessed": old}),
        ("shaky", skill("c", "deploy the app", 9), {"reliability_score": 0.5}),
        ("deploy the app", skill("d", "cook"), {}),
    ]:
        await remember(content, memory_type="procedural", structured_content=structured, **fields)
    assert await found("DEPLOY the app", memory_type="procedural") == [
        "v2",
        "v1 fresh",
        "v1 stale",
        "shaky",
    ]
    assert await found("", memory_type="procedural", skill_name="a", skill_min_version=2) == ["v2"]
    assert await found("%", memory_type="procedural") == []


async def test_tools_match_by_name_or_content_with_the_exact_name_first(remember, found):
    for name, content in [
        ("Fetch", "exact"),
        ("fetch_all", "longer"),
        ("x", "prefetches"),
        ("y", "no"),
    ]:
        await remember(content, memory_type="tool", structured_content={"name": name})
    await remember("a nameless fetcher", memory_type="tool")
    assert await found("FETCH", memory_type="tool") == [
        "exact",
        "a nameless fetcher",
        "prefetches",
        "longer",
    ]
    assert await found("_", memory_type="tool") == ["longer"]
