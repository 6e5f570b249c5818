"""Turns text into the terms that word search compares. SQLite stems them afterwards.

Indexed terms are stored, so a change to `index_terms` needs a migration that computes them again.
"""

import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise

import regex

MAX_QUERY_TERMS = 1000

# Scripts in which a word can't be told by the spaces around it.
_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
    r"&&[\p{L}\p{M}\p{N}]]"
)
_PART = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+"
_TOKEN = regex.compile(
    rf"(?P<run>{_UNSPACED}+)"
    rf"|(?P<word>{_PART}(?:[-_.']{_PART})*)(?P<suffix>(?:\+\+|#)(?![\p{{L}}--{_UNSPACED}]))?"
    r"|\p{Extended_Pictographic}",
    regex.VERSION1,
)
_JOINER = regex.compile(r"[-_.']")
_CAMEL_HUMP = regex.compile(
    r"(?<=[\p{Ll}\d])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
)
_NUMBERED = regex.compile(r"(\p{L}{2,})\d+")
_HAN = regex.compile(r"\p{Han}+")
# Particles, pronouns and the like, which are a word each but tell nothing.
_CHINESE_FUNCTION_WORDS = frozenset(
    "的了是在有和与與或也都就很不没沒吗嗎呢吧啊我你您他她它们們这這那哪什么麼谁誰何怎个個一把被"
)
_KOREAN_SYLLABLE_WITH_PARTICLE = regex.compile(
    r"(\p{Hangul})들?(?:[은는이가을를의도만와과로랑]|(?:에|에서|에게|한테|으로|이랑|까지|부터)[는도]?"
    r"|이다|이야|입니다|이에요|예요)"
)
_KOREAN_FUNCTION_WORDS = frozenset("나너저내네제그이것거수뭐누")
_CLITIC = regex.compile(r"'(?:s|m|d|re|ve|ll)$", regex.IGNORECASE)
# Accents, Hebrew and Arabic vowel points, soft hyphens and variation selectors. Other combining
# marks, as in Devanagari or kana, tell words apart.
_IGNORED = regex.compile(r"[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\u00ad\ufe00-\ufe0f]")
_APOSTROPHES = str.maketrans("\u2019\u02bc", "''")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})

_ENGLISH_FUNCTION_WORDS = """
    a an the this that these those some any each such
    i me my mine myself we us our ours you your yours he him his himself she her hers herself
    it its itself they them their theirs themselves
    what which who whom whose when where why how
    am is are was were be been being have has had having do does did doing
    would shall should can could might must
    isnt arent wasnt werent hasnt havent hadnt dont doesnt didnt cant couldnt wont wouldnt shouldnt
    and or not nor but if because as so than then while
    of at by for with about to from in into on onto there here also just very too
"""
_STOP_WORDS = frozenset(_ENGLISH_FUNCTION_WORDS.split())
_SHOUTED_CONJUNCTIONS = frozenset({"AND", "OR", "NOT"})


def fold(text: str) -> str:
    """The text without letter case, accents or presentation forms."""
    return _fold_case(_without_accents(text))


def index_terms(text: str) -> list[str]:
    """The terms under which the text is found."""
    return [_fold_case(term) for term in _terms(text, indexing=True)]


def query_terms(query: str) -> list[str]:
    """The distinct terms to look for. Stop words count only if there is nothing else."""
    terms = list(dict.fromkeys(_terms(query, indexing=False)))
    acronyms_stand_out = not query.isupper()
    telling = [
        term
        for term in terms
        if term.casefold() not in _STOP_WORDS or (acronyms_stand_out and _is_acronym(term))
    ]
    return list(islice(dict.fromkeys(map(_fold_case, telling or terms)), MAX_QUERY_TERMS))


def _is_acronym(term: str) -> bool:
    """As in "the US office" or "ask IT"."""
    return len(term) > 1 and term.isupper() and term not in _SHOUTED_CONJUNCTIONS


def _terms(text: str, *, indexing: bool) -> Iterator[str]:
    for token in _TOKEN.finditer(_without_accents(text)):
        if run := token["run"]:
            yield from run if indexing or len(run) == 1 else _one_character_words(run)
            yield from map("".join, pairwise(run))
        elif word := token["word"]:
            terms = _word_terms(word)
            last = terms[max(len(terms) - 2, 0)]
            if token["suffix"] and len(last) == 1 and last.isalpha():  # C++17, F#, Objective-C++
                yield last + token["suffix"]
                if len(word) == 1:
                    continue
            yield from terms
            if indexing and not word.isalpha():  # So that "python" finds python3.
                yield from (name[1] for name in map(_NUMBERED.fullmatch, terms) if name)
        else:
            yield token[0]


def _one_character_words(run: str) -> Iterator[str]:
    """The characters of a query that may be a word by themselves, such as 猫 in 猫はどこ."""
    if (noun := _KOREAN_SYLLABLE_WITH_PARTICLE.fullmatch(run)) is not None:
        yield from {noun[1]} - _KOREAN_FUNCTION_WORDS
    for stretch in _HAN.findall(run):
        telling = [each for each in stretch if each not in _CHINESE_FUNCTION_WORDS]
        # Two on their own are one word: 北京 is not to find 東京.
        if not len(stretch) == len(telling) == 2:
            yield from telling


def _word_terms(word: str) -> list[str]:
    """An identifier or compound is found by each part, and ranks higher when found whole."""
    if word.isalpha() and (word.islower() or word.istitle()):
        return [word]
    word = _CLITIC.sub("", word)
    pieces = _JOINER.split(word)
    if word.lower().endswith("n't"):
        return ["".join(pieces)]
    parts = [part for piece in pieces for part in _CAMEL_HUMP.split(piece)]
    if len(parts) == 1:
        return parts
    # Joined without a mark, 1.5 would be 15.
    return [*parts, ("_" if all(map(str.isdigit, parts)) else "").join(parts)]


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text.translate(_APOSTROPHES))
    return unicodedata.normalize("NFC", _IGNORED.sub("", decomposed))


def _fold_case(text: str) -> str:
    return text.lower() if text.isascii() else text.casefold().translate(_PLAIN_LETTERS)
