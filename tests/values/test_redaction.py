import json
import re
from base64 import b64decode

import pytest

from workbench.values.redaction import DEFAULT_REDACTOR, Redactor
from workbench.values.snapshot import snapshot

BODY = "Zq7" * 13
PREFIXES = ["sk-", "sk-ant-api03-", "sk-proj-", "xai-", "pplx-", "xoxb-", "sk_live_", "rk_test_"]
PREFIXES += ["ghp_", "gho_", "github_pat_", "gsk_", "hf_", "AIza"]
KEYS = [prefix + BODY for prefix in PREFIXES]
KEYS += ["AKIA" + "Z7" * 8, "ASIA" + "Z7" * 8, f"eyJ{BODY}.eyJ{BODY}.{BODY}"]
LABELLED = ["Bearer {}", "bearer {}", "BEARER {}", "postgresql://me:{}@db/x", 'api_key="{}"']
LABELLED += ["API_KEY={}", "x-api-key: {}", '{{"apiKey": "{}"}}', "APIKEY={}", "apikey={}"]
LABELLED += ['os.environ["AZURE_API_KEY"] = "{}"', 'api_key: str = "{}"', "(b'x-api-key', b'{}')"]
LABELLED += ["Authorization: Basic {}", "{{'authorization': 'Token {}'}}", "line\\nBearer {}"]


def assert_redacted(value, expected):
    assert DEFAULT_REDACTOR.value(value) == expected
    assert DEFAULT_REDACTOR.may_match(json.dumps(value).encode())


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(
    "around", ["{}", "use {} now", '"{}"', "line\\n{}", "鍵{}", "\x1b[32m{}", "k%3D{}"]
)
def test_common_keys_go(key, around):
    assert_redacted(around.format(key), around.format("[REDACTED]"))


@pytest.mark.parametrize("around", LABELLED)
def test_a_labelled_secret_goes_and_its_label_stays(around):
    assert_redacted(around.format(BODY), around.format("[REDACTED]"))


@pytest.mark.parametrize(
    "field", ["Authorization", "api_key", "X-API-Key", "http.authorization", "openaiApiKey"]
)
def test_a_field_named_as_a_secret_loses_its_value(field):
    assert_redacted({field: "opaque", "n": 1}, {field: "[REDACTED]", "n": 1})
    assert_redacted({field: ["opaque"]}, {field: ["[REDACTED]"]})
    assert_redacted({field: snapshot(b"opaque")}, {field: "[REDACTED]"})


def test_a_password_with_an_at_sign_goes_whole():
    assert_redacted("postgresql://me:p@ss@db/x", "postgresql://me:[REDACTED]@db/x")
    assert_redacted(
        "postgresql://db/x?password=pw&a=1", "postgresql://db/x?password=[REDACTED]&a=1"
    )


def test_bytes_and_keys_are_redacted_too():
    marker = snapshot(b"\xff " + KEYS[0].encode())
    assert b64decode(DEFAULT_REDACTOR.value(marker)["base64"]) == b"\xff [REDACTED]"
    assert DEFAULT_REDACTOR.may_match(json.dumps(marker).encode())
    assert_redacted({KEYS[0]: 1}, {"[REDACTED]": 1})


@pytest.mark.parametrize(
    "text",
    [
        "a risk-assessment-of-the-whole-quarterly-plan",
        "Bearer securities, and the bearer of bad news.",
        "input_tokens=12",
        "Authorization: basic access for everyone",
        "https://example.org:8080/a@b",
        "api_key=settings_provider_key",
        "hf_hub_download_with_progress_bar",
    ],
)
def test_ordinary_text_stays(text):
    assert DEFAULT_REDACTOR.text(text) == text


def test_patterns_add_to_the_defaults_and_overlaps_leave_nothing():
    redactor = Redactor.from_option(["hunter2", re.compile("TER2-X", re.I), "Zq7", "y*"])
    assert redactor.text(f"a hunter2-x {KEYS[0]} b") == "a [REDACTED] [REDACTED] b"


def test_a_group_named_secret_narrows_the_match():
    redactor = Redactor.from_option(r"pin=(?P<secret>\d+)")
    assert redactor.text("pin=1234;") == "pin=[REDACTED];"


def test_it_can_be_switched_off():
    assert Redactor.from_option(False).value({"api_key": KEYS[0]}) == {"api_key": KEYS[0]}


def test_a_bad_pattern_is_refused_without_being_quoted():
    with pytest.raises(ValueError, match="redact=") as raised:
        Redactor.from_option("hunter2(")
    assert "hunter2" not in str(raised.value)


def test_keys_that_redact_alike_keep_their_values():
    assert_redacted({KEYS[0]: 1, KEYS[1]: 2}, {"[REDACTED]": 1, "[REDACTED] (2)": 2})


@pytest.mark.parametrize("name", ["x-api-key", "Authorization", "api_key", b"x-api-key"])
@pytest.mark.parametrize("secret", ["opaque", b"opaque"])
def test_a_header_held_as_a_pair_loses_its_value(name, secret):
    headers = snapshot([("accept", "json"), (name, secret)])
    assert_redacted(headers, [["accept", "json"], [snapshot(name), "[REDACTED]"]])


def test_a_lone_pair_is_a_header_only_if_it_is_spelt_as_one():
    assert_redacted(["x-api-key", "opaque"], ["x-api-key", "[REDACTED]"])
    assert_redacted({"required": ["api_key", "city"]}, {"required": ["api_key", "city"]})
