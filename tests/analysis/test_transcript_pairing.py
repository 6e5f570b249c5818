"""No message is lost, doubled, altered or put with another call."""

import base64
import json

import pytest

from tests.analysis.test_transcript import rows, said, user
from tests.support.long_chat import Model, ask
from workbench import Workbench
from workbench.analysis.state import RunState
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.lines import lines_of
from workbench.analysis.transcript.reading import read_transcript
from workbench.calls.messages import MediaPart
from workbench.views.feed import Feed

SYSTEM = {"role": "system", "content": "Help."}


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def calling(*cities):
    functions = ({"name": "look", "arguments": json.dumps({"city": each})} for each in cities)
    calls = [{"id": city, "function": each} for city, each in zip(cities, functions, strict=True)]
    return {"role": "assistant", "tool_calls": calls}


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def texts(run):
    return run.transcript().text.tolist()


@pytest.mark.parametrize("kept", [1, 2])
def test_an_answer_that_outlasts_a_compaction_is_not_doubled(wb, kept):
    with wb.record("chat") as run:
        ask(history := [SYSTEM, user("One")], said("1"))
        ask(history := [*history, user("Two")], said("2"))
        ask(history := [*history, user("Three")], calling("Oslo"))
        ask([SYSTEM, user("Summary"), *history[-kept:], result("Oslo", "cold")], said("3"))
    assert texts(run)[5:] == ["Three", "", "cold", "Summary", "3"]


def test_a_message_that_is_said_again_is_there_but_not_for_a_retry(wb):
    with wb.record("chat") as run:
        with pytest.raises(KeyError):
            Model("m", {"messages": [user("Go on")]}).run(lambda: {}["down"])
        for answer in ("a", "b"):
            ask([user("Go on")], said(answer))
    assert texts(run) == ["Go on", "", "a", "Go on", "b"]


@pytest.mark.parametrize("start", [[], [user("Hi"), said("Hello")]])
def test_attempts_at_one_prompt_go_on_side_by_side(wb, start):
    with wb.record("chat") as run:
        attempts = {city: [*start, user("Where?")] for city in ("Oslo", "Rome")}
        for city, history in attempts.items():
            ask(history, calling(city))
        for city, history in attempts.items():
            ask([*history, result(city, f"in {city}")], said(city))
    assert [row for row in rows(run, "turn", "role", "text") if row[1] != "user"][-6:] == [
        *([1, "assistant", ""], [1, "tool", "in Oslo"]),
        *([2, "assistant", ""], [2, "tool", "in Rome"]),
        *([3, "assistant", "Oslo"], [4, "assistant", "Rome"]),
    ]


def test_an_attempt_that_was_given_up_is_not_continued(wb):
    with wb.record("chat") as run:
        ask([user("One")], said("no"))
        ask(history := [user("One")], said("1"))
        ask(history := [*history, user("Two")], said("2"))
        ask(history := [*history, user("Three")], said("3"))
        ask([*history[:2], *history[4:], user("Four")], said("4"))
    assert texts(run)[3:] == ["1", "Two", "2", "Three", "3", "Four", "4"]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("order", [["Rome", "Oslo"], ["Oslo", "Oslo", "Rome"]])
def test_parallel_tools_keep_their_own_results_in_any_order_and_when_retried(wb, order, has_ids):
    with wb.record("chat") as run:
        ask([user("Go")], calling("Oslo", "Rome"))
        for city in order:
            told = {"gen_ai.tool.call.id": city} if has_ids else {"input": {"city": city}}
            with wb.span("look", kind="tool", attributes=told | {"output": city.upper()}):
                pass
    assert texts(run)[2:4] == ["OSLO", "ROME"]


def test_a_prompt_and_an_answer_that_come_in_pieces_are_whole_when_watched(wb):
    with wb.record("chat") as run:
        attributes = {"gen_ai.system_instructions": "Help."}
        with wb.span("chat", kind="llm", attributes=attributes) as span:
            span.set_attribute("gen_ai.input.messages", [user("Hi")])
            for text in ("Hel", "Hello"):
                span.set_attribute("gen_ai.output.messages", [said(text)])
    state, live = RunState(), Transcript(wb.journal)
    for record in wb.journal.read(run.id):
        before = state.seq
        state.apply(record)
        live.update(run.id, state.spans.changed_since(before))
    assert [line.text for line in lines_of(live)] == ["Help.", "Hi", "Hello"]


@pytest.mark.parametrize(
    "text",
    [
        '{"type": "file", "name": "a.py", "url": "/a.py", "content": "cGFzcw=="}',
        '[{"type": "image", "url": "a.png"}, 1.0]',
        '{"type": "document", "title": "Rules", "content": "Be kind."}',
        '{"id": 12345678901234567890, "price": 1.10, "2": 0, "1": 0}',
        '[{"text": "tweet one"}]',
        '[{"type": "text", "text": "one"}, {"type": "text", "text": "two"}]',
    ],
)
def test_json_text_is_as_it_was_sent(wb, text):
    block = {"type": "tool_result", "tool_use_id": "Rome", "content": text}
    with wb.record("chat") as run:
        ask(history := [user(text)], calling("Oslo", "Rome"))
        ask([*history, result("Oslo", text), user([block])], said("ok"))
    assert texts(run) == [text, "", text, text, "ok"]
    sent = Feed(wb.journal, run.id).poll().messages
    assert [part.content for each in sent for part in each.parts].count(text) == 3


@pytest.mark.parametrize("after", [[], [said("ok")]])
def test_an_imported_result_is_as_it_was_sent(wb, after):
    text = '{"price": 1.50, "n": 1e3}'
    assert texts(wb.load([user("Go"), calling("Oslo"), result("Oslo", text), *after]))[2] == text


def test_instructions_are_left_out_only_where_they_are_the_ones_shown_last(wb):
    with wb.record("chat") as run:
        for at, language in enumerate(("French", "German", "French", "French")):
            ask([SYSTEM | {"content": language}, user(f"q{at}")], said("a"))
    assert " ".join(texts(run)) == "French q0 a German q1 a French q2 a q3 a"
    chat = [SYSTEM, user("q0"), said("a0"), SYSTEM, user("q1"), said("a1")]
    assert texts(wb.load(chat)) == [each["content"] for each in chat]


@pytest.mark.parametrize("window", [2, 3, 4])
@pytest.mark.parametrize("answers", ["abcde", "aaaaa"])
def test_a_sliding_window_loses_and_doubles_no_message(wb, window, answers):
    history = []
    with wb.record("chat") as run:
        for answer in answers:
            history.append(user("continue"))
            ask([SYSTEM, *history[-window:]], said(answer))
            history.append(said(answer))
    assert rows(run, "text", "rewritten") == [[m["content"], False] for m in (SYSTEM, *history)]


def test_files_and_spoken_answers_are_media(wb):
    file = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,QUJD"}
    asked = user([{"type": "input_file", **file}, {"type": "file", "file": file}])
    with wb.record("chat") as run:
        ask([asked], said(None) | {"audio": {"id": "a", "data": "UklGRg==", "transcript": "Hi"}})
        ask([asked, said(None) | {"audio": {"id": "a"}}, user("More")], said("ok"))
    assert rows(run, "text", "media") == [
        *(["", ["application/pdf"] * 2], ["Hi", ["audio"]], ["More", []], ["ok", []])
    ]


PIXELS = "iVBORw0KGgo" + "A" * 61


@pytest.mark.parametrize(
    "block",
    [
        {"type": "input_image", "image_url": f"data:image/png;base64,{PIXELS}"},
        {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{PIXELS}"},
        {"type": "image", "base64": PIXELS, "mime_type": "image/png"},
        {"type": "media", "data": PIXELS, "mime_type": "image/png"},
        {"type": "image", "image": PIXELS, "mediaType": "image/png"},
        {"image": {"format": "png", "source": {"bytes": base64.b64decode(PIXELS)}}},
        {"inline_data": {"mime_type": "image/png", "data": base64.b64decode(PIXELS)}},
    ],
)
def test_a_picture_is_found_in_each_apis_block(wb, block):
    with wb.record("chat") as run:
        ask([user([block])], said("ok"))
    asked, _ = lines_of(read_transcript(run.reader, run.id))
    assert asked.parts == [MediaPart("image/png", base64=PIXELS)]


@pytest.mark.parametrize(
    "data",
    [
        {"type": "file", "name": "a.json", "mediaType": "application/json", "content": "{}"},
        {"type": "image", "image": "ab12" * 16, "status": "running"},
        [{"type": "media", "mime_type": "audio/mpeg", "content": "Show notes"}],
        [{"type": "media", "title": "Dune"}],
    ],
)
def test_a_tools_data_that_only_looks_like_media_stays_data(wb, data):
    text = json.dumps(data)
    run = wb.load([user("Go"), calling("Oslo"), result("Oslo", text), said("ok")])
    assert rows(run, "text", "media")[2] == [text, []]


def test_a_result_that_was_sent_as_an_error_shows_as_one(wb):
    block = {"type": "tool_result", "tool_use_id": "Rome", "content": "down", "is_error": True}
    with wb.record("chat") as run:
        ask(history := [user("Go")], calling("Oslo", "Rome"))
        ask([*history, result("Oslo", "cold"), user([block])], said("ok"))
    assert rows(run, "text", "error")[2:4] == [["cold", None], ["down", "Sent as an error"]]
    uses = Feed(wb.journal, run.id).poll().turns[0].entries[-1].uses
    assert [use.error for use in uses] == [None, "Sent as an error"]


def test_a_document_of_plain_text_is_read(wb):
    source = {"type": "text", "media_type": "text/plain", "data": "Be kind."}
    with wb.record("chat") as run:
        ask([user([{"type": "document", "source": source}])], said("ok"))
    assert texts(run) == ["Be kind.", "ok"]


def test_long_numbers_in_arguments_reach_a_view_as_numbers(wb):
    with wb.record("chat") as run:
        ask([user("Go")], said(None) | {"tool_calls": [{"name": "a", "args": {"id": 2**60}}]})
    [call] = Feed(wb.journal, run.id).poll().messages[-1].parts
    assert json.loads(call.content) == {"id": 2**60}


@pytest.mark.parametrize(
    "text", ['[{"text":"good"},{"text":"bad"}]', '[{"type":"text","text":"A"},{"type":"image"}]']
)
def test_a_message_that_only_looks_like_blocks_is_shown_as_it_was_sent(wb, text):
    with wb.record("ranking") as run:
        ask(history := [user(text)], said(text))
        ask([*history, user("Thanks")], said("ok"))
    assert rows(run, "text", "media") == [[each, []] for each in (text, text, "Thanks", "ok")]


def test_blocks_are_read_where_a_convention_writes_them_as_text(wb):
    told = {"gen_ai.prompt.0.content": '[{"type": "text", "text": "Hi"}]'}
    with wb.record("chat") as run, wb.span("chat", kind="llm", attributes=told):
        pass
    assert texts(run) == ["Hi", ""]
