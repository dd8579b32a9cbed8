"""From the evidence of every frame to a short list of moments.

Evidence says which videos and stretches hold a thing. A ranking model then says
where it begins and ends. It compares a video only with itself, so it cannot
choose among videos, and its scores are not shown.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from tsl_nb.runs.localizer import Localizer
from tsl_nb.task.spans import Array
from tsl_nb.training.predictor import Moment, search_video
from tsl_nb.videos.evidence import (
    NOISE,
    Rows,
    as_scores,
    has_gap,
    occurrences,
    without_margins,
)
from tsl_nb.videos.index import Index
from tsl_nb.videos.matches import Answer, Hit, Match, Searched
from tsl_nb.videos.queries import Query

MAX_VIDEOS = 20  # that are listed, unless every occurrence is asked for
NEAREST_VIDEOS = 3
REACH = 30  # seconds on each side of an occurrence that the ranking sees


@dataclass(frozen=True)
class Question:
    """A query, and who is to answer it."""

    query: Query
    words: Array  # its vector, above those of a sentence's tokens
    localizer: Localizer | None
    untested: str  # why it cannot be refused, if so

    def answer(
        self, index: Index, top_k: int, every: bool, nearest: bool
    ) -> Answer:
        is_picture = self.query.picture is not None
        evidence = index.scale.evidence(self.words[0], is_picture)
        peaks = np.maximum.reduceat(evidence, index.starts)
        needed = index.scale.needed(float(peaks.max()), is_picture)
        cut_off = -np.inf if self.untested else needed
        count = int((peaks >= cut_off).sum())
        shown = count if every else min(count, MAX_VIDEOS)
        shown = max(shown, NEAREST_VIDEOS) if nearest else shown
        matches = []
        for n in np.argsort(-peaks, kind="stable")[:shown]:
            own = evidence[index.starts[n] :][: len(index.features[n])]
            video = InVideo(self, index.videos[n], index.features[n], own)
            if every:
                moments = video.every(min(cut_off, 0))
            elif nearest or self.untested or self.localizer:
                moments = video.nearest(top_k)
            else:
                moments = video.best(0, top_k)
            if hits := [Hit.of(video.video, moment) for moment in moments]:
                matches.append(Match(video.video, hits, as_scores(own)))
        return Answer(
            self.query.text,
            sorted(matches, key=lambda match: -match.moments[0].score),
            float(as_scores(peaks.max())),
            float(as_scores(np.array(cut_off))),
            max(0, count - shown),
            self.untested,
        )


def overlap(a: Rows, b: Rows) -> bool:
    return a[0] < b[1] and b[0] < a[1]


@dataclass(frozen=True)
class InVideo:
    """A question, put to one video."""

    question: Question
    video: Searched
    features: Array
    evidence: Array

    @cached_property
    def step(self) -> float:
        """The seconds that a row stands for."""
        return self.video.duration / len(self.evidence)

    def moment(self, start: float, end: float, rows: Rows) -> Moment:
        """Some seconds, with the score of the best of some rows."""
        score = float(as_scores(self.evidence[slice(*rows)].max()))
        end = min(round(end, 4), self.video.duration)
        return Moment(round(start, 4), end, round(score, 4))

    def whole(self, rows: Rows) -> Moment:
        return self.moment(rows[0] * self.step, rows[1] * self.step, rows)

    def rows_of(self, moment: Moment) -> Rows:
        first = min(round(moment.start / self.step), len(self.evidence) - 1)
        return first, max(first + 1, round(moment.end / self.step))

    def ranking(self, rows: Rows, top_k: int) -> list[Moment]:
        """The ranking model's moments within some rows, on the video's clock."""
        features = self.features[slice(*rows)].astype(np.float32)
        start, seconds = rows[0] * self.step, len(features) * self.step
        if localizer := self.question.localizer:
            sentence = self.question.query.text
            (found,) = localizer.locate(features, sentence, seconds, top_k)
        else:
            words = self.question.words[None]
            (found,) = search_video(features, seconds, words, top_k)
        return [Moment(start + a, start + b, score) for a, b, score in found]

    def around(self, rows: Rows, others: list[Rows]) -> Moment | None:
        """The ranking's best moment near an occurrence, and clear of `others`."""
        reach, (first, last) = round(REACH / self.step), rows
        if self.question.query.picture or last - first > 2 * reach:
            return None
        low = max(0, first - reach, *(b for _, b in others if b <= first))
        high = min([last + reach, *(a for a, _ in others if a >= last)])
        # Where a thing is in view throughout, a ranking would follow the noise.
        is_flat = np.ptp(self.evidence[low:high]) < NOISE
        if is_flat or not (ranked := self.ranking((low, high), 1)):
            return None
        start, end, _ = ranked[0]
        if not self.question.localizer:  # a run has learnt where ends belong
            low, high = self.rows_of(ranked[0])
            a, b = without_margins(self.evidence[low:high])
            start, end = (low + a) * self.step, (low + b) * self.step
        return self.moment(start, end, rows)

    def closer(self, rows: Rows, others: list[Rows]) -> Moment:
        """An occurrence, with the ends that the ranking gives it."""
        moment = self.around(rows, others)
        if moment and overlap(self.rows_of(moment), rows):
            return moment
        return self.whole(rows)

    def every(self, least: float) -> list[Moment]:
        """Each occurrence once, best first."""
        found = occurrences(self.evidence, self.step, least)
        if self.question.localizer:
            return self.after([], found, len(found))
        return [self.whole(rows) for rows in found]

    def best(self, least: float, top_k: int) -> list[Moment]:
        """The best occurrences, as the ranking model sees them.

        A faint action breaks into many, so the first answer may join or pass
        over them, as long as it holds a match and no clear gap.
        """
        found = occurrences(self.evidence, self.step, least)
        if first := self.around(found[0], []):
            inside = self.evidence[slice(*self.rows_of(first))]
            if inside.max() >= least and not has_gap(inside):
                return self.after([first], found, top_k)
        return self.after([], found, top_k)

    def after(
        self, moments: list[Moment], found: list[Rows], most: int
    ) -> list[Moment]:
        """Some moments, and then the occurrences that they leave out."""
        taken = list(map(self.rows_of, moments))
        for rows in found:
            if len(moments) == most:
                break
            if not any(overlap(rows, other) for other in taken):
                moments.append(self.closer(rows, found + taken))
                taken.append(self.rows_of(moments[-1]))
        return moments

    def nearest(self, top_k: int) -> list[Moment]:
        """The ranking of the whole video. None scores above an earlier one."""
        if self.question.query.picture:
            return self.best(-np.inf, top_k)
        ranked = self.ranking((0, len(self.evidence)), top_k)
        moments = [
            self.moment(m.start, m.end, self.rows_of(m)) for m in ranked
        ]
        scores = accumulate((moment.score for moment in moments), min)
        return [m._replace(score=s) for m, s in zip(moments, scores)]
