"""When one row is really better than another.

We judge by mIoU, the least noisy measure. Two rows answer the same sentences,
so we take the difference on each: a sentence that is hard for both then adds
no noise. Two kinds of luck remain. That of the videos is found by drawing them
again, whole, since one video's sentences rise and fall together. That of the
seed is found from the spread between seeds. They are taken as independent.
"""

import math
import statistics
from collections.abc import Sequence

from tsl_nb.tables.outcome import Gain, Outcome
from tsl_nb.tables.table import Claim
from tsl_nb.task.metrics import intervals, summarise
from tsl_nb.task.spans import Array

STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)
# With fewer, all of them favour one of two equal rows more than 1 time in 20.
FEWEST_VIDEOS = 6
UNTRAINED = "did not train"


def student(freedom: int) -> float:
    """The two-sided 95% point of the t distribution."""
    return STUDENT[freedom - 1] if freedom <= 10 else 1.96 + 2.6 / freedom


def obstacle(outcome: Outcome, claim: Claim) -> str:
    """Why a claim has no gain to show, if so."""
    if not all(outcome.values(row, "mIoU") for row in claim):
        return "not run"
    if len({outcome.exams.get(row) for row in claim}) > 1:
        return "not comparable"
    if any(set(claim) <= set(rows) for rows in outcome.same):
        return "the same run"
    return ""


def seed_noise(outcome: Outcome, claim: Claim) -> float | None:
    """How far the seeds alone may move a gain, at 95%; None with one seed.

    Two or three seeds say little about one row's spread, so it is pooled over
    the distinct rows that trained and were scored on the same sentences.
    """
    exam, untrained = outcome.exams.get(claim[0]), outcome.did_not_train
    rows = {
        tuple(outcome.values(row, "mIoU"))
        for row in outcome.scores
        if outcome.exams.get(row) == exam
        and (row in claim or row not in untrained)
    }
    if not (freedom := sum(len(row) - 1 for row in rows)):
        return None
    variance = sum(len(r) * statistics.pvariance(r) for r in rows) / freedom
    share = sum(1 / len(outcome.scores[row]) for row in claim)
    return student(freedom) * math.sqrt(variance * share)


def paired_gain(
    outcome: Outcome, claim: Claim, difference: Array, videos: Sequence[str]
) -> Gain:
    """A claim's gain, from the (sentence, measure) difference of its rows' marks."""
    mean = summarise(difference)["mIoU"]
    low, high = intervals(difference, videos)["mIoU"]
    noise = seed_noise(outcome, claim)
    return Gain(
        claim=claim,
        mean=round(mean, 3),
        low=round(mean - math.hypot(mean - low, noise or 0), 3),
        high=round(mean + math.hypot(high - mean, noise or 0), 3),
        covers="videos" if noise is None else "videos and seeds",
        sentences=len(videos),
        videos=len(set(videos)),
    )


def gain_of(outcome: Outcome, claim: Claim) -> Gain | None:
    """The stored gain. A file of version 0.2 has only its seeds to go by."""
    for gain in outcome.gains:
        if gain.claim == claim:
            return gain
    if (noise := seed_noise(outcome, claim)) is None:
        return None
    better, worse = (statistics.mean(outcome.values(r, "mIoU")) for r in claim)
    mean = better - worse
    return Gain(
        claim=claim,
        mean=mean,
        low=mean - noise,
        high=mean + noise,
        covers="seeds",
    )


def judge_claim(outcome: Outcome, claim: Claim) -> tuple[Gain | None, str]:
    """A claim's gain, if it has one, and the verdict."""
    if reason := obstacle(outcome, claim):
        return None, reason
    gain = gain_of(outcome, claim)
    if set(claim) & set(outcome.did_not_train):
        return gain, UNTRAINED
    if gain is None:
        return None, "needs more seeds"
    if gain.videos is not None and gain.videos < FEWEST_VIDEOS:
        return gain, "needs more videos"
    if gain.low <= 0 <= gain.high:
        return gain, "within noise"
    return gain, "holds" if gain.mean > 0 else "reversed"
