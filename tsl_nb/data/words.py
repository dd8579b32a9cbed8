"""Sentences as words, and words as numbers, the same in training and in use.

A sentence is kept whole unless a recipe says otherwise, because "after the door
closes" often comes last.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from tsl_nb.base.errors import InputError
from tsl_nb.task.spans import Array

MAX_WORDS = 512
MAX_CHARACTERS = 20 * MAX_WORDS
# A run of letters, digits and accents; or one symbol; or one character of
# Chinese or Japanese, which have no spaces.
WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{So}]"
    r"|[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+",
    regex.VERSION1,
)


def split_words(sentence: str) -> list[str]:
    """A sentence's words, in lower case and without punctuation."""
    return WORD.findall(unicodedata.normalize("NFKC", sentence).casefold())


def tokenize(sentence: str, place: str = "sentence") -> list[str]:
    """The words of a sentence: at least one, and at most `MAX_WORDS`."""
    if not isinstance(sentence, str):
        raise InputError(
            f"{place}: the sentence is {sentence!r:.40}, not text"
        )
    if len(sentence) <= MAX_CHARACTERS:
        words = split_words(sentence)
        if not words:
            raise InputError(
                f"{place}: the sentence is empty, or has no words"
            )
        if len(words) <= MAX_WORDS:
            return words
    raise InputError(
        f"{place}: the sentence is past the limit of {MAX_WORDS} words "
        f"and {MAX_CHARACTERS:,} characters"
    )


UNKNOWN = 1  # stands for any word that the vocabulary lacks; 0 pads


@dataclass(frozen=True)
class Vocabulary:
    """The words that a model knows."""

    words: list[str]
    max_words: int | None = None  # cut sentences here

    def __len__(self) -> int:
        return len(self.words) + 2

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each word's number."""
        return {
            word: number for number, word in enumerate(self.words, start=2)
        }

    def encode(self, sentences: Sequence[str]) -> Array:
        """Word numbers, as (sentence, word)."""
        cut = [
            tokenize(sentence, f"sentence {number}")[: self.max_words]
            for number, sentence in enumerate(sentences, start=1)
        ]
        table = np.zeros((len(cut), max(map(len, cut), default=0)), np.int32)
        for row, words in zip(table, cut):
            row[: len(words)] = [self.numbers.get(w, UNKNOWN) for w in words]
        return table
