"""Ways to divide sentences into groups.

None looks at an answer, so two models on the same sentences get the same groups.
"""

from collections.abc import Container, Sequence
from statistics import fmean

import numpy as np

from tsl_nb.analysis.answers import Answers
from tsl_nb.data.labels import Record
from tsl_nb.data.words import split_words
from tsl_nb.task.spans import Array

type Groups = dict[str, Array]  # by name: which sentences, as a mask

THIRDS = ("first third", "middle third", "last third")
SEVERAL, UNKNOWN = "in several thirds", "not known"


def by_name(names: Sequence[str], order: Sequence[str]) -> Groups:
    column = np.array(names)
    return {name: column == name for name in order if name in names}


def quarters(seconds: Sequence[float]) -> Groups:
    """Up to four groups of about one size. Equal values stay together; 0 is unknown."""
    values = np.round(seconds, 1)
    known, groups = np.array(seconds) > 0, {}
    if known.any():
        edges = np.quantile(values[known], [0.25, 0.5, 0.75], method="lower")
        # Where most are the longest, as in clipped videos, the rest stand apart.
        below = values[known & (values < values.max())]
        if len(below) and edges[-1] == values.max():
            edges = np.append(edges, below.max())
        number = np.searchsorted(np.unique(edges), values)
        for each in np.unique(number[known]):
            mask = known & (number == each)
            ends = dict.fromkeys([values[mask].min(), values[mask].max()])
            groups[" to ".join(f"{end:g}" for end in ends) + " s"] = mask
    return groups | ({} if known.all() else {UNKNOWN: ~known})


def third_of(record: Record) -> str:
    """Where the middle of a sentence's moment lies in its video."""
    thirds = {
        THIRDS[min(2, int(1.5 * (start + end) / record.duration))]
        for start, end in record.spans
        if record.duration and start < end
    }
    return SEVERAL if len(thirds) > 1 else next(iter(thirds), UNKNOWN)


def known_words(answers: Answers) -> tuple[Container[str] | None, str]:
    """The words that a model has met, if we can tell, and how we do."""
    if (dataset := answers.truth.dataset) is not None:
        sentences = {record.sentence for record in dataset.splits["train"]}
        words = set(split_words(" ".join(sentences)))
        return words, "An unknown word is in no training sentence."
    if words := set(answers.origin.words):
        return words, "An unknown word is not in the run's vocabulary."
    return None, "Unknown words need the training sentences: give --dataset."


def unknown_words(record: Record, known: Container[str] | None) -> list[str]:
    words = (
        () if known is None else dict.fromkeys(split_words(record.sentence))
    )
    return [word for word in words if word not in (known or ())]


def groupings(
    records: Sequence[Record], unknown: Sequence[list[str]] | None
) -> dict[str, Groups]:
    """Each way of dividing the sentences that their labels allow."""
    lengths = [fmean(end - start for start, end in r.spans) for r in records]
    places = [third_of(record) for record in records]
    found = {
        "moment length": quarters(lengths),
        "moment place": by_name(places, [*THIRDS, SEVERAL, UNKNOWN]),
        "video length": quarters([r.duration or 0 for r in records]),
    }
    kinds = [record.kind or UNKNOWN for record in records]
    found["kind of sentence"] = by_name(kinds, sorted(set(kinds)))
    if unknown is not None:
        counts = ("none", "one", "two or more")
        names = [counts[min(2, len(words))] for words in unknown]
        found["unknown words"] = by_name(names, counts)
    return {k: groups for k, groups in found.items() if [*groups] != [UNKNOWN]}
