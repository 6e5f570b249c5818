"""Small random changes to a valid input, which mostly leave its outer syntax whole."""

import json
import math
import re
from contextlib import suppress

NUMBERS = [0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 2**64, 10**400, 1e308, math.inf, math.nan]
TEXTS = ["", " ", "\0", "\ud800", "²", "٣", "1e999", "9" * 5000, "..", "/", "[" * 2000, "{}", "[1]"]
DATES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-12-31", "2025-02-30"]
SHAPES = [None, True, [], {}, [None], [[]], [{}], {"": None}, {"$wb": "blob"}, {"$wb": "float"}]
ODD_VALUES = [*NUMBERS, *TEXTS, *DATES, *SHAPES]
ODD_WORDS = [
    *(str(each).encode(errors="surrogatepass") for each in (*NUMBERS, *TEXTS, *DATES)),
    *(b"\xff", b"\r", b"\n", b"\xef\xbb\xbf", b'"\\ud800"', b"null", b"[]", b"${NOT_SET}", b"~x"),
    *(b"&a [*a]", b"!!set {}", b"!!bool x", b"!!timestamp x", b'!!int ""', b"!!map x", b'"\\0"'),
]


def mutate(data, random):
    if random.random() < 0.8:
        with suppress(ValueError, RecursionError):
            documents = [json.loads(line) for line in data.splitlines()]
            if documents:
                _change_a_value(documents, random)
                return "".join(json.dumps(each) + "\n" for each in documents).encode()
    words = re.split(rb"(\W)", data)
    at = random.randrange(len(words))
    match random.randrange(5):
        case 0:
            del words[at : at + random.choice([1, 4, len(words)])]
        case 1:
            words.insert(at, random.choice(words))
        case 2:
            changed = bytearray(data or b" ")
            changed[random.randrange(len(changed))] = random.randrange(256)
            return bytes(changed)
        case _:
            words[at] = random.choice(ODD_WORDS)
    return b"".join(words)


def _change_a_value(documents, random):
    places = list(_places(documents))
    parent, key = random.choice(places)
    match random.randrange(6):
        case 0:
            del parent[key]
        case 1:
            other, other_key = random.choice(places)
            parent[key] = json.loads(json.dumps(other[other_key]))
        case _:
            parent[key] = random.choice(ODD_VALUES)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
