"""When one row is really better than another.

We judge by mIoU, the least noisy measure. Two or three seeds say little about
one row's spread, so the spread is pooled over all the distinct runs that were
scored on the same sentences. That covers the luck of the seed, and not that
of the test videos.
"""

import statistics
from math import nan

from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.table import Claim

STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


def student(freedom: int) -> float:
    """The two-sided 95% point of the t distribution."""
    return STUDENT[freedom - 1] if freedom <= 10 else 1.96 + 2.6 / freedom


def judge_claim(outcome: Outcome, claim: Claim) -> tuple[float, float, str]:
    """The gain in mIoU, the noise that it must exceed, and the verdict."""
    better, worse = (outcome.values(row, "mIoU") for row in claim)
    if not (better and worse):
        return nan, nan, "not run"
    exam, other = map(outcome.exams.get, claim)
    if exam != other:
        return nan, nan, "not comparable"
    if any(set(claim) <= set(rows) for rows in outcome.same):
        return nan, nan, "the same run"
    gain = statistics.mean(better) - statistics.mean(worse)
    rows = {
        tuple(outcome.values(row, "mIoU"))
        for row in outcome.scores
        if outcome.exams.get(row) == exam
    }
    if not (freedom := sum(len(row) - 1 for row in rows)):
        return gain, nan, "needs more seeds"
    variance = sum(len(r) * statistics.pvariance(r) for r in rows) / freedom
    error = (variance * (1 / len(better) + 1 / len(worse))) ** 0.5
    if abs(gain) <= (noise := student(freedom) * error):
        return gain, noise, "within noise"
    return gain, noise, "holds" if gain > 0 else "reversed"
