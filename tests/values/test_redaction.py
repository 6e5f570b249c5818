import json
import re
from base64 import b64decode, b64encode, encodebytes, urlsafe_b64encode
from itertools import product
from random import Random
from urllib.parse import quote

import pytest

from workbench.interop.streamed_text import StreamedText
from workbench.values.redaction import DEFAULT_REDACTOR, Redactor
from workbench.values.snapshot import snapshot

BODY = "Zq7" * 13
SECRET = "wJalr9Utn2FEMIK7MDENGbPxRfi"
PREFIXES = ["sk-", "sk-ant-api03-", "sk-proj-", "xai-", "pplx-", "xoxb-", "sk_live_", "rk_test_"]
PREFIXES += ["ghp_", "gho_", "github_pat_", "gsk_", "hf_", "AIza", "glpat-", "npm_", "lsv2_pt_"]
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


NAMED = [
    "host=db password={} user=me",
    "Server=db;Password={};Timeout=3",
    "AccountName=a;AccountKey={};EndpointSuffix=core.windows.net",
    "aws_secret_access_key = {}\nregion = eu",
    "AZURE_OPENAI_KEY={}\nDEBUG=1",
    "export ANY_VENDOR_TOKEN='{}'",
    "connect(user='me', password='{}')",
    'os.environ.setdefault("PGPASSWORD", "{}")',
    'password = """{}"""',
    "%env PGPASSWORD {}",
    "mysql --password {} db",
    "deploy --token={} now",
    "curl -s -u me:{} https://example.org",
    "<password>{}</password>",
    "ALTER ROLE me PASSWORD '{}'",
    "https://example.org/a?key={}&b=1",
    "https://example.org/a?sv=1&sig={}",
    "db:\n  password: {}\n  port: 1",
    "Your API key: {}.",
    "**Password:** {}",
    '{{"name": "DB_PASSWORD", "value": "{}"}}',
    '{{\\"client_secret\\": \\"{}\\"}}',
]


@pytest.mark.parametrize("around", NAMED)
def test_a_value_goes_after_a_secrets_name(around):
    assert_redacted(around.format(SECRET), around.format("[REDACTED]"))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("host=db password={} user=me", "swordfish"),
        ("%env PGPASSWORD={}", "open sesame"),
        ("db:\n  password: {}\n", "swordfish"),
        ("DB_PASSWORD={}\nA=1", "a&b;c#1"),
        ("login(password='{}')", "correct horse"),
        ('{{"password": "{}"}}', 'say \\"hi\\" 2'),
        ("Cookie: {}\r\nHost: a", "session=abc; theme=dark"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", f"{BODY}\nab=="),
        ("-----BEGIN PRIVATE KEY-----\\n{}\\n-----END PRIVATE KEY-----", f"{BODY}\\n{BODY}"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}", f"{BODY}\nZq"),
        ("https://hooks.slack.com/services/{}", f"T01/B02/{BODY}"),
    ],
)
def test_it_goes_whole_whatever_it_holds(around, secret):
    assert_redacted(around.format(secret), around.format("[REDACTED]"))


@pytest.mark.parametrize(
    "field",
    "password new_password PGPASSWORD passphrase aws_secret_access_key aws_session_token "  # noqa: SIM905
    "clientSecret secret refresh_token token GITHUB_TOKEN AZURE_OPENAI_KEY private_key "
    "SECRET_KEY_BASE API_KEY_2 Ocp-Apim-Subscription-Key Proxy-Authorization".split(),
)
def test_more_fields_lose_their_values(field):
    assert_redacted({field: SECRET}, {field: "[REDACTED]"})
    assert_redacted({"name": field, "value": SECRET}, {"name": field, "value": "[REDACTED]"})


def test_cookies_and_logins_do_too():
    assert_redacted({"Set-Cookie": "id=a; Secure"}, {"Set-Cookie": "[REDACTED]"})
    assert_redacted({"cookies": {"id": SECRET}}, {"cookies": {"id": "[REDACTED]"}})
    assert_redacted({"auth": ["me", "swordfish"]}, {"auth": ["me", "[REDACTED]"]})


@pytest.mark.parametrize(
    "text",
    [
        "a risk-assessment-of-the-whole-quarterly-plan",
        "https://example.org/news/sk-hynix-posts-record-quarterly-profit",
        "https://example.org/sk-telecom-q3-2024-earnings-call-idUSKBN2AB1CD",
        "Bearer securities, and the bearer of bad news.",
        "input_tokens=12 max_tokens: 4096",
        f"?next_page_token={SECRET}&primary_key={SECRET}",
        f"IDEMPOTENCY_KEY={SECRET} PWD=/home/me/project2",
        "Authorization: basic access for everyone",
        "Prior authorization: approved",
        "Password: see the e-mail. The secret: patience. The key: practice.",
        "https://example.org:8080/a@b postgresql://me:${PASSWORD}@db",
        "api_key=settings_provider_key",
        'api_key=os.environ["KEY"], password=password, token=tokens[0]',
        'def login(user: str, password: str = ""):',
        'password = input("Password: ") + "x"',
        "    password = args.password2",
        'OPENAI_API_KEY="your-api-key" TOKEN=<token> password="***"',
        '["password", "username", "api_key", "city"]',
        "hf_hub_download_with_progress_bar",
        "-----BEGIN PRIVATE KEY----- starts such a file.",
        f"gAAAAAB{BODY}-sk-{BODY}",
        f"{BODY}/AKIA{'Z7' * 8}/{BODY}",
    ],
)
def test_ordinary_text_stays(text):
    assert DEFAULT_REDACTOR.text(text) == text


def test_ordinary_fields_stay():
    fields = dict.fromkeys(
        ("next_page_token", "primary_key", "key", "signature", "encrypted_content"), SECRET
    )
    fields |= {"prior_authorization": "granted in May", "authorization": "approved"}
    fields |= {"max_tokens": 5, "token": "Hello", "eos_token": "<|end|>", "cookie": "oatmeal"}
    fields |= {"secret": "the butler did it", "pwd": "/home/me", "password": {"type": "string"}}
    assert DEFAULT_REDACTOR.value(fields) == fields


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode, encodebytes, bytes.hex])
def test_random_encoded_data_is_never_changed(encode):
    random = Random(0)
    for size in [*range(8, 400)] * 5 + [1_000_000]:
        text = encode(random.randbytes(size))
        text = text if isinstance(text, str) else text.decode()
        assert DEFAULT_REDACTOR.text(text) == text


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
def test_nor_when_a_key_turns_up_in_the_middle(encode):
    random = Random(1)
    for key, joint in list(product(KEYS[:-1], ["", "-", "_", "/"])) * 10:
        before, after = (encode(random.randbytes(3 * random.randint(5, 60))) for _ in "ab")
        text = f"{before.decode()}{joint}{key}{joint}{after.decode()}"
        assert DEFAULT_REDACTOR.text(text) == text


def test_nor_is_random_binary_data():
    data = Random(2).randbytes(3_000_000)
    assert DEFAULT_REDACTOR.data(data) == data


def test_random_prose_is_never_changed():
    words = """the a my your is was of for and password secret token key cookie bearer basic API
    access private authorization credentials sk-hynix risk-adjusted well-known 2024 Q3 it's
    Password Key Token Bearer ask-me-anything approved e.g. report""".split()  # noqa: SIM905
    random = Random(3)
    for _ in range(3000):
        marks = random.choices([" ", ", ", ". ", ": ", "; ", " - "], [12, 2, 2, 1, 1, 1], k=12)
        text = "".join(random.choice(words) + mark for mark in marks) + "the end."
        assert DEFAULT_REDACTOR.text(text) == text


@pytest.mark.parametrize("name", ["MY_SERVICE_TOKEN", "PGPASSWORD", "VENDOR_KEY"])
def test_a_secret_variables_value_goes_wherever_it_is(monkeypatch, name):
    secret = f'9f8e"7d6c/5b4a{name[:2]}'
    assert DEFAULT_REDACTOR.text(secret) == secret
    monkeypatch.setenv(name, secret)
    for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, safe="")):
        assert_redacted(f"It is {spelling}.", "It is [REDACTED].")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("OPENAI_API_KEY", each) for each in ("anything", "not-needed", "EMPTY", "12345678")),
        ("PGPASSWORD", "postgres"),
        ("MODEL_KEY", "claude-sonnet-4-5"),
        ("SSH_KEY", "/home/me/.ssh/id_ed25519"),
        ("BUILD_ID", "7d6c5b4a9f8e7d6c5b4a9f8e"),
    ],
)
def test_a_placeholder_or_another_variable_is_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert DEFAULT_REDACTOR.text(f"Is there {value} else?") == f"Is there {value} else?"


def test_a_private_key_that_is_streamed_never_shows():
    text = f"Here:\n-----BEGIN PRIVATE KEY-----\n{f'{BODY}{chr(10)}' * 20}-----END PRIVATE KEY-----"
    text += "\nand password='open sesame now' too."
    stream = StreamedText(DEFAULT_REDACTOR)
    shown = ""
    for chunk in re.findall(".{1,5}", text, re.DOTALL):
        stream._due = 0
        shown += stream.add(chunk)
    assert shown + stream.rest() == DEFAULT_REDACTOR.text(text)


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
