import difflib
import posixpath
from contextlib import suppress

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench import ExecutionError
from workbench.execution import patch
from workbench.execution.paths import file_path, import_path

seeded = settings(max_examples=200)
HEADER = "--- a/f\n+++ b/f\n"


def applied(text, data):
    (only,) = patch.parse(text)
    return patch.apply(only, data)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (" ", "blank"),
        ("a\0b", "NUL"),
        ("a\\b", "backslash"),
        ("C:/x", "drive letter"),
        ("./c:x", "drive letter"),
        ("/etc/x", "absolute"),
        ("/workspaces/x", "absolute"),
        ("../x", "leads out"),
        ("/workspace/a/../../x", "leads out"),
        ("a/", "folder"),
        ("/workspace", "folder"),
        ("a/" * 256 + "b", "512"),
        ("é" * 128, "255 bytes"),
    ],
)
def test_a_bad_path_is_refused_with_its_reason(path, reason):
    with pytest.raises(ValueError, match=reason):
        file_path(path)


@seeded
@given(st.lists(st.sampled_from([*"a/.\\\0 é", "..", "../", "/workspace/", "C:"])).map("".join))
def test_an_accepted_path_is_inside_the_workspace_and_has_one_spelling(given_path):
    try:
        path = file_path(given_path)
    except ValueError:
        return
    assert posixpath.normpath(posixpath.join("/workspace", given_path)) == f"/workspace/{path}"
    assert not {"", ".", ".."} & set(path.split("/"))
    assert file_path(path) == file_path(f"/workspace/{path}") == path


@seeded
@given(st.text(min_size=1, max_size=255))
def test_any_upload_gets_a_valid_path_in_inputs(name):
    path = import_path(name)
    assert file_path(path) == path
    assert posixpath.dirname(path) == "inputs"


def test_an_upload_keeps_a_plain_form_of_its_name():
    assert import_path("Q3 sales (final).CSV") == "inputs/Q3-sales-final-.csv"
    assert import_path("x" * 200 + ".Txt") == f"inputs/{'x' * 160}.txt"


LINES = st.lists(st.sampled_from(["a", "b", "", "-- x", "++ y", "@@ z", "\\ w", "é\x0c\u2028"]))


@seeded
@given(
    LINES, LINES, st.integers(0, 3), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans()
)
def test_a_diff_of_two_texts_turns_one_into_the_other(old, new, context, ending, whole, whole_new):
    def lines(texts, terminated):
        return [t + ending for t in texts] + ([] if terminated else ["last"])

    old, new = lines(old, whole), lines(new, whole_new)
    diff = list(difflib.unified_diff(old, new, "a/f", "b/f", n=context))
    assume(diff)
    marked = (t if t.endswith("\n") else t + "\n\\ No newline at end of file\n" for t in diff)
    assert applied("".join(marked), "".join(old).encode()) == "".join(new).encode()


FRAGMENTS = [HEADER, "--- /dev/null\n", "+++ /dev/null\n", '--- "\\x"\n', "@@ -1 +1 @@\n"]
FRAGMENTS += ["@@ -0,0 +1 @@\n", "@@ -1,2 +0,0 @@\n", "-a\n", "+b\n", " a\n", "\\\n", "\r", "\n"]


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join), st.sampled_from([None, b"", b"a\na"]))
def test_any_text_is_applied_or_refused_cleanly(rest, data):
    with suppress(ExecutionError):
        for each in patch.parse(HEADER + rest):
            assert isinstance(patch.apply(each, data), bytes | None)


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (b"a\r\nb\r\n", "@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n", b"a\r\nc\r\nd\r\n"),
        (b"a\nb", "@@ -2 +2 @@\n-b\n+c\n", b"a\nc"),
        (b"a\r\nb", "@@ -2,0 +3 @@\n+c\n", b"a\r\nb\r\nc"),
        (b"a\nb", "@@ -1 +1 @@\n-a\n+c\n", b"c\nb"),
        (b"a\nb", "@@ -2 +2 @@\n-b\n\\ No newline at end of file\n+b\n", b"a\nb\n"),
        (b"-- note\nb\n", "@@ -1,2 +1 @@\n--- note\n b\n", b"b\n"),
        (b"a\nb\n", "@@ -0,0 +1 @@\n+x\n@@ -1,0 +3 @@\n+y\n", b"x\na\ny\nb\n"),
        (b"\xef\xbb\xbfa\n\xe9\n", "@@ -1 +1 @@\n-a\n+b\n", b"\xef\xbb\xbfb\n\xe9\n"),
        (b"a\n\nb\n", "@@ -1,3 +1,3 @@ def f\n a\n\n-b\n+c", b"a\n\nc\n"),
    ],
)
def test_a_patch_keeps_what_it_does_not_name(before, hunks, after):
    assert applied(HEADER + hunks, before) == after


def test_headers_as_git_and_diff_write_them():
    git = 'diff --git a/x b/x\nindex 1..2 100644\n--- "a/caf\\303\\251"\n+++ "b/caf\\303\\251"\n'
    plain = "--- /workspace/a b\t2024-01-01\n+++ /workspace/a b\t2024-01-02\n"
    hunk = "@@ -1 +1 @@\n-a\n+b\n"
    assert [each.path for each in patch.parse(git + hunk + plain + hunk)] == ["café", "a b"]
    assert applied("\ufeff" + (HEADER + hunk).replace("\n", "\r\n"), b"a\n") == b"b\n"


@pytest.mark.parametrize(
    ("text", "data", "reason"),
    [
        ("Binary files a/f and b/f differ\n", b"", "binary"),
        ("diff --git a/f b/g\nrename from f\n", b"", "renames"),
        ("--- a/f\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", b"a\n", "renames"),
        ((HEADER + "@@ -1 +1 @@\n-a\n+b\n") * 2, b"a\n", "twice"),
        ("--- /dev/null\n+++ f\n@@ -0,0 +1 @@\n+a\n", b"", "exists"),
        (HEADER + "@@ -1 +1 @@\n-a\n+b\n", None, "does not exist"),
        ("--- f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", b"a\nb\n", "leaves lines"),
        (HEADER + "@@ -1,2 +1 @@\n-a\n+b\n", b"a\n", "counts"),
        (HEADER + "@@ -1 +1 @@\n-a\n+b\n+c\n", b"a\n", "more lines"),
        (HEADER + "@@ -2 +2 @@\n-a\n+b\n", b"a\nc\n", "line 2 of f"),
        (HEADER + "@@ -1 +4 @@\n-a\n+b\n", b"a\n", r"must be \+1"),
        (HEADER + "@@ -5,0 +6 @@\n+b\n", b"a\n", "past the end"),
        ("--- ../f\n+++ ../f\n@@ -1 +1 @@\n-a\n+b\n", b"a\n", "leads out"),
        (
            HEADER + "@@ -1 +1 @@\n-a\n+b\ndiff --git a/e b/e\nnew file mode 100644\n",
            b"",
            "headers",
        ),
        ("*** Begin Patch\n", b"", "unified diff"),
    ],
)
def test_a_bad_patch_is_refused_with_its_reason(text, data, reason):
    with pytest.raises(ExecutionError, match=reason):
        applied(text, data)
