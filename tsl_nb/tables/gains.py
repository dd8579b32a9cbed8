"""How far a difference between two models can be trusted.

Both answer the same sentences, so we take the difference on each: a sentence
that is hard for both then adds no noise. Two kinds of luck remain. That of the
videos is found by drawing them again, whole, since one video's sentences rise
and fall together. That of the seed is found from the spread between seeds. They
are taken as independent. Tables and `tsl compare` share this, and it needs no
torch.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)
# With fewer, all of them favour one of two equal rows more than 1 time in 20.
FEWEST_VIDEOS = 6
COVERS = {
    "videos and seeds": "It covers the luck of the videos and of the seeds.",
    "videos": "It covers the luck of the videos only: one seed cannot show "
    "its own.",
    "seeds": "It covers the luck of the seeds only, and not that of the videos.",
}


class Estimate(NamedTuple):
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float

    def widened(self, noise: float | None) -> Estimate:
        """With the seeds' luck added to that of the videos."""
        return Estimate(
            self.mean,
            self.mean - math.hypot(self.mean - self.low, noise or 0),
            self.mean + math.hypot(self.high - self.mean, noise or 0),
        )


def short(measure: str) -> str:
    """A measure's name as a heading: "R@1 0.5"."""
    return measure.replace(",IoU=", " ")


def student(freedom: int) -> float:
    """The two-sided 95% point of the t distribution."""
    return STUDENT[freedom - 1] if freedom <= 10 else 1.96 + 2.6 / freedom


def luck_of_seeds(
    counts: Iterable[int], groups: Iterable[Sequence[float]]
) -> float | None:
    """How far seeds may move the difference of two means, at 95%.

    The means are of `counts` seeds. The spread is pooled over `groups`, each
    the scores of one model's seeds. None, if no group has two.
    """
    groups = list(groups)
    if not (freedom := sum(len(group) - 1 for group in groups)):
        return None
    squares = sum(len(g) * statistics.pvariance(g) for g in groups)
    share = sum(1 / count for count in counts)
    return student(freedom) * math.sqrt(squares / freedom * share)


def doubt(low: float, high: float, videos: int | None) -> str:
    """Why a difference with this interval decides nothing, if so."""
    if videos is not None and videos < FEWEST_VIDEOS:
        return "needs more videos"
    return "within noise" if low <= 0 <= high else ""
