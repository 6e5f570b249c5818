import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workbench.interop import streamed_text
from workbench.interop.streamed_text import StreamedText
from workbench.values.redaction import Redactor

REDACTOR = Redactor.from_option([r"(?i)card \d{4} \d{4}", r"(?s)BEGIN KEY.*?END KEY"])
WORDS = [
    "plain",
    "天気",
    "long " * 70,
    "sk-abcdefghij0123456789",
    "Bearer abc.123-xyz",
    'api_key = "0123456789abcdef0"',
    "postgres://ada:hunter2@host/db",
    "Card 1234 5678",
    "BEGIN KEY\none two\nEND KEY",
]


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now, step = 0.0, 1.0

        def monotonic(self):
            self.now += self.step
            return self.now

    monkeypatch.setattr(streamed_text, "time", clock := Clock())
    return clock


@settings(suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(WORDS), max_size=6), st.integers(1, 30))
def test_the_pieces_add_up_to_the_redacted_text_wherever_it_is_cut(clock, words, size):
    text, stream = " ".join(words), StreamedText(REDACTOR)
    pieces = [stream.add(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join([*pieces, stream.rest()]) == REDACTOR.text(text)


def test_finished_words_are_given_out(clock):
    stream = StreamedText(REDACTOR)
    chunks = ["It wi", "ll rain. Card 12", "x 天気"]
    assert [stream.add(each) for each in chunks] == ["It ", "will rain. ", "Card 12x 天気"]


def test_a_fast_stream_makes_few_pieces(clock):
    clock.step, stream = 0.001, StreamedText(Redactor())
    pieces = list(filter(None, (stream.add("word ") for _ in range(1000))))
    assert 9 <= len(pieces) <= 11
    assert "".join(pieces) + stream.rest() == "word " * 1000
