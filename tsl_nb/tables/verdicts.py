"""When one row is really better than another.

We judge by mIoU, the least noisy measure, and by the interval of `gains`.
"""

import statistics
from collections.abc import Sequence

from tsl_nb.tables.gains import Estimate, doubt, luck_of_seeds
from tsl_nb.tables.outcome import Gain, Outcome
from tsl_nb.tables.table import Claim
from tsl_nb.task.metrics import intervals, summarise
from tsl_nb.task.spans import Array

UNTRAINED = "did not train"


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
    return luck_of_seeds((len(outcome.scores[row]) for row in claim), rows)


def paired_gain(
    outcome: Outcome, claim: Claim, difference: Array, videos: Sequence[str]
) -> Gain:
    """A claim's gain, from the (sentence, measure) difference of its rows' marks."""
    bounds = intervals(difference, videos)["mIoU"]
    noise = seed_noise(outcome, claim)
    gain = Estimate(summarise(difference)["mIoU"], *bounds).widened(noise)
    return Gain(
        claim=claim,
        mean=round(gain.mean, 3),
        low=round(gain.low, 3),
        high=round(gain.high, 3),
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
    if reason := doubt(gain.low, gain.high, gain.videos):
        return gain, reason
    return gain, "holds" if gain.mean > 0 else "reversed"
