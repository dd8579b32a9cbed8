"""A sentence becomes numbers, in any script, with none of it lost."""

import pytest

from tsl_nb import InputError, Localizer
from tsl_nb.data.words import Vocabulary, tokenize


def test_words_in_any_script():
    assert tokenize(" The man's DOG, again.") == str.split(
        "the man s dog again"
    )
    assert tokenize("Zoe\u0308") == tokenize("ZOË") == ["zoë"]
    assert tokenize("猫が跳ぶ") == ["猫", "が", "跳", "ぶ"]
    assert tokenize("बिल्ली कूदती") == ["बिल्ली", "कूदती"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ... ", "empty"), ("go " * 513, "past the limit")],
    ids=["none", "too many"],
)
def test_a_sentence_has_one_to_512_words(text, cause):
    with pytest.raises(InputError, match=cause):
        tokenize(text)


def test_zero_pads_and_one_is_unknown():
    sentences = ["The door", "the gate opens"]
    known = ["the", "door", "opens"]
    assert Vocabulary(known).encode(sentences).tolist() == [
        [2, 3, 0],
        [2, 1, 4],
    ]
    assert Vocabulary(known, 2).encode(sentences).tolist() == [[2, 3], [2, 1]]


def test_the_end_of_a_long_sentence_counts(trained):
    run, data = trained
    sentences = [f"{'someone ' * 120} opens the {x}" for x in ("door", "lamp")]
    door, lamp = Localizer.load(run.folder).locate(
        data / "features/test0.npy", sentences, 20
    )
    assert door != lamp
