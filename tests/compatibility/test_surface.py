import pytest

from tests.compatibility.surface import parameters, pinned, surface


@pytest.fixture(scope="module")
def today():
    return surface()


def test_no_public_name_argument_flag_or_route_has_gone(today):
    assert sorted(pinned() - today) == []


def test_what_is_new_is_pinned(today):
    assert sorted(today - pinned()) == [], "Run: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    "changed",
    [lambda a: 0, lambda a, c=1: 0, lambda a, b: 0, lambda a, *, b=1: 0, lambda a, x=0, b=1: 0],
    ids=["removed", "renamed", "required", "keyword only", "moved"],
)
def test_a_breaking_change_of_a_parameter_loses_a_line(changed):
    assert set(parameters("f", lambda a, b=1: 0)) - set(parameters("f", changed))
