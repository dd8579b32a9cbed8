"""What is wrong with a first answer: its place, or its length?

An answer is right if its IoU is above 0.5. One that is not cannot both hold over
two thirds of the moment and lie over two thirds inside it, since the IoU would
then be above 0.5. So the first is *too long*, the second *too short*, and an
answer that does neither is in the *wrong place*.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tsl_nb.data.labels import Record, Windows
from tsl_nb.task.metrics import is_hit, pad_spans
from tsl_nb.task.spans import iou, length

RIGHT, BAD_LABEL, NO_ANSWER = "right", "bad label", "no answer"
USUAL = (RIGHT, "wrong place", "too long", "too short")
KINDS = (*USUAL, NO_ANSWER, BAD_LABEL)


def mistakes(
    records: Sequence[Record], answers: Sequence[Windows]
) -> list[str]:
    """One of `KINDS` for each record. Of several true spans, any may count."""
    most = max(len(r.spans) for r in records)
    truths = pad_spans([r.spans for r in records], most)
    first = pad_spans(answers, 1)
    ends = np.minimum(first[..., 1], truths[..., 1])
    shared = (ends - np.maximum(first[..., 0], truths[..., 0])).clip(min=0)
    parts = (shared / length(of).clip(min=1e-12) for of in (truths, first))
    held, inside = (is_hit(part.max(axis=1), 2 / 3) for part in parts)
    kinds = {
        BAD_LABEL: length(truths).max(axis=1) == 0,
        NO_ANSWER: np.array([not found for found in answers]),
        RIGHT: is_hit(iou(first, truths).max(axis=1), 0.5),
        "too long": held,
        "too short": inside,
    }
    return np.select([*kinds.values()], [*kinds], "wrong place").tolist()


def shares(kinds: Sequence[str]) -> dict[str, float]:
    """The percentage of each usual kind, and of the others if they occur."""
    counts = Counter(kinds)
    return {
        kind: 100 * counts[kind] / len(kinds)
        for kind in KINDS
        if counts[kind] or kind in USUAL
    }


def in_words(found: dict[str, float]) -> str:
    """`shares` as a sentence."""
    listed = ", ".join(f"{kind} {share:.1f}%" for kind, share in found.items())
    return f"First answers: {listed}."
