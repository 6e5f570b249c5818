import pytest

from tests.compatibility.surface import parameters, pinned, python_names, surface


def test_no_public_name_argument_flag_or_route_has_gone():
    # A name stays promised once it is pinned, even if only its docstring shows it now.
    assert sorted(pinned() - surface(python_names)) == []


def test_what_is_new_is_pinned():
    assert sorted(surface() - pinned()) == [], "Run: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    "changed",
    [lambda a: 0, lambda a, c=1: 0, lambda a, b: 0, lambda a, *, b=1: 0, lambda a, x=0, b=1: 0],
    ids=["removed", "renamed", "required", "keyword only", "moved"],
)
def test_a_breaking_change_of_a_parameter_loses_a_line(changed):
    assert set(parameters("f", lambda a, b=1: 0)) - set(parameters("f", changed))
