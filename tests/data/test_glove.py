"""Word vectors are read from their lines, cold or warm."""

import pytest

from tsl_nb import InputError
from tsl_nb.data.glove import choose_words, read_glove
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings

SPLITS = {
    "train": [Record(0, "a", "the Zork")],
    "test": [Record(0, "b", "at the Paris gate")],
}


@pytest.fixture
def glove(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text(
        "The 9 9\nthe 1 2\nat home.com 5 5\n, 7 7\nParis 3 4\nat 6 6\n"
    )
    return path


def test_lower_case_wins_and_words_with_spaces_are_passed_over(glove):
    for _ in ("cold", "warm"):
        vectors = {w: v.tolist() for w, v in read_glove(glove, set()).items()}
        assert vectors == {"the": [1, 2], "paris": [3, 4], "at": [6, 6]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("door 3", "has 1 numbers, not 2"),
        ("door 3 x", "is not a word and its"),
    ],
)
def test_a_bad_line_is_named(glove, line, cause):
    glove.write_text(f"the 1 2\n{line}")
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        read_glove(glove, set())


def test_a_training_word_that_glove_lacks_gets_a_vector(glove):
    words, vectors = choose_words(SPLITS, glove, findings := Findings())
    assert words == ["the", "paris", "at", "zork"] and vectors[3].all()
    assert (
        "missing  test: 25.0% of words have no vector (gate)"
        in findings.lines()
    )


def test_without_glove_the_vocabulary_is_the_training_words():
    assert choose_words(SPLITS, None, Findings()) == (["the", "zork"], None)
