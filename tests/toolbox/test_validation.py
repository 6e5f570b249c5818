import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toolbox.support import ids, spec
from workbench import DockerSandbox, ValidationError
from workbench.toolbox.runtime.environments import RefusedDependencyError, allowed_requirements
from workbench.toolbox.settings import Settings
from workbench.toolbox.validation import validate_code

NAMES = """eval exec compile open input breakpoint globals locals vars dir type super getattr
setattr delattr hasattr __import__ __build_class__"""
DUNDERS = """class bases subclasses mro globals builtins import loader spec code closure
getattribute reduce reduce_ex dict init_subclass init new"""


def test_any_use_of_a_refused_name_or_attribute():
    codes = [f"f = {name}" for name in NAMES.split()]
    for name in DUNDERS.split():
        codes += [f"args.__{name}__", f"args['__{name}__']", f"args.get('__{name}__')"]
    codes += ["from json import open as o", "match args:\n case dict(__class__=c): pass"]
    for code in codes:
        with pytest.raises(ValidationError, match="is not allowed"):
            validate_code(code, {"json"})


async def test_every_problem_is_listed_with_its_line_and_nothing_needs_to_run():
    code = "import os, json\r\nx = 1\r\nfrom . import y\r\nreturn eval(x).__class__"
    with pytest.raises(ValidationError) as caught:
        await DockerSandbox(**ids()).validate(code, allowed_imports={"json"})
    assert caught.value.reason.splitlines() == [
        "line 1: import of 'os' is not allowed",
        "line 3: import of '.' is not allowed",
        "line 4: '__class__' is not allowed",
        "line 4: 'eval' is not allowed",
    ]
    assert "x = 1" not in caught.value.code_snippet
    assert "eval(x)" in caught.value.code_snippet


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("x = 1\nreturn (", "line 2: syntax error"),
        ("    x = 1\n    return (", "line 2: syntax error"),
        ("x = 1\nawait x", "line 2: syntax error"),
        ("return '\0'", "line 1: syntax error"),
        ("return '\ud83d'", "line 1: syntax error"),
        ("return " + "-" * 50_000 + "1", "line 1: syntax error"),
        ("import jsonschema", "line 1: import"),
        ("import urllib.request", "line 1: import"),
        ("#" * 300_000, "The code is longer"),
    ],
    ids=range(9),
)
def test_bad_code_is_refused_with_the_cause(code, reason):
    with pytest.raises(ValidationError, match=f"^{reason}"):
        validate_code(code, {"json", "urllib.parse"})


def test_ordinary_code_passes():
    for code in (
        "",
        "\ufeffreturn re.compile('a').pattern",
        "\n    # indented as a whole\n    return {'type': 'open'}",
        "import json.decoder\nfrom urllib import parse\nfrom urllib.parse import quote",
    ):
        assert validate_code(code, {"re", "json", "urllib.parse"}) is None


def test_the_allowlist_compares_normalised_names():
    given = ["My_Pkg[fast] >=1.0,<2", "my.pkg"]
    assert allowed_requirements(given, ["MY-pkg"]) == ["my-pkg[fast]<2,>=1.0", "my-pkg"]


@pytest.mark.parametrize(
    "dependency",
    [
        *("other", "pkg2", "", "pkg other", "pkg\n--pre", "--pre", "-e pkg", "pkg --pre"),
        *("./pkg", "/pkg", "pkg.whl", "pkg===../pkg", "file:///pkg", "pkg @ file:///pkg"),
    ],
)
def test_anything_but_an_allowed_name_is_refused(dependency):
    with pytest.raises(RefusedDependencyError):
        allowed_requirements(["pkg", dependency], ["pkg"])


@pytest.mark.parametrize(
    "bad",
    [
        *({"user_id": value} for value in ("", "ada\n", "-a", "../a", "é", "a" * 65, None)),
        {"session_id": "a b"},
        {"promotion_policy": "never"},
        {"promotion_threshold": 0},
        {"hmac_secret": b""},
        {"cpus": 0},
    ],
)
def test_bad_options_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        DockerSandbox(**ids() | bad)


@pytest.mark.parametrize(
    "bad", [{"timeout_s": 0}, {"memory_mb": -1}, {"parameters": {"properties": ["n"]}}]
)
def test_a_bad_spec_is_refused_by_field(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        spec(**bad)


@settings(max_examples=40)
@given(st.binary(min_size=1, max_size=100) | st.just(b"ssh-rsa AAAA"))
def test_any_bytes_work_as_the_secret(secret):
    from workbench.toolbox.tokens import mint, scope_of

    host = Settings(**ids(), secret=secret, allowed_packages=frozenset({"a", "b"}))
    server = Settings.from_environment(host.to_environment())
    assert server == host
    assert scope_of(server, f"Bearer {mint(host, 'operator', 60)}") == "operator"
