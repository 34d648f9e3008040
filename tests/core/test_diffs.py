from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym.core.diffs import DiffError, apply_diff, make_diff

texts = st.lists(st.sampled_from(["a", "b", "\n", "\n", "\r\n", " ", "-- ", "\\", "\f", "@@"])).map(
    "".join
)
repositories = st.dictionaries(st.sampled_from(["x.py", "a/y.py", "b c.txt"]), texts)


@given(repositories, repositories)
def test_a_diff_that_is_made_applies(before, after):
    if before != after:
        assert apply_diff(before, make_diff(before, after)) == after


@given(repositories, repositories, st.data())
def test_a_damaged_diff_raises_only_its_own_error(before, after, data):
    whole = make_diff(before, after)
    cut = data.draw(st.integers(0, len(whole)))
    with suppress(DiffError):
        assert set(map(type, apply_diff(before, whole[:cut] + whole[cut + 2 :]).values())) <= {str}


def test_wrong_numbers_stripped_blank_lines_and_prose_are_forgiven():
    reply = "Try:\n```diff\n--- x.py\n+++ x.py\n@@ -40,2 +9,7 @@\n a\n\n-b\n+c\n```\n- done\n"
    assert apply_diff({"x.py": "a\n\nb\n"}, reply) == {"x.py": "a\n\nc\n"}


@pytest.mark.parametrize(
    ("path", "line", "words"),
    [("x.py", "z", "does not match"), ("y.py", "a", "no file"), ("/x.py", "a", "not a path")],
)
def test_a_diff_that_does_not_fit_says_why(path, line, words):
    with pytest.raises(DiffError, match=words):
        apply_diff({"x.py": "a\n"}, f"--- {path}\n+++ {path}\n@@ -1 +1 @@\n-{line}\n+b\n")


def test_the_signature_of_git_format_patch_is_no_removed_line():
    patch = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n-- \n2.39.5\n\n"
    assert apply_diff({"x.py": "a\n"}, patch) == {"x.py": "b\n"}
