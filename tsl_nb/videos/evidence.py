"""Whether a frame shows a thing at all, on one scale for every video.

A plain cosine cannot say. All sentences point much the same way, so its usual
size differs from model to model and from frame to frame. We take that shared
part, the mean of the `RIVALS`, out of the sentence. A frame's *evidence* is its
cosine with what is left, less the `CUT_OFF`: above 0 is a match.

The guide to results says how the numbers below were set, and what they give.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched, chain

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import read_feature_file
from tsl_nb.data.files import atomic
from tsl_nb.data.towers import Towers
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array
from tsl_nb.videos.rivals import RIVALS

type Rows = tuple[int, int]  # the first, and the one after the last

CUT_OFF = 0.13
PICTURE_CUT_OFF = 0.82  # pictures lie far nearer each other than any sentence
ABOVE_LUCK = 0.1  # how far a match must beat the typical rival's best frame
HIGHEST_CUT_OFF = 0.19  # however lucky they are
PLAIN = 0.07  # the evidence of a thing in plain view
ABSENT = -0.05  # evidence below this is no more absent
LEAST_RISE = 0.09  # from a background; a thing always in view varies by less
NOISE = 0.04  # by which evidence varies while nothing changes
GAP = 0.07  # a fall in evidence that is surely no noise
BLINK = 1.2  # seconds out of sight that do not end an occurrence


def reads_english(towers: Towers) -> bool:
    """Whether a model knows most words of the rivals. Else they are all alike."""
    tokenizer = towers.tokenizer
    each = tokenizer(list(RIVALS), add_special_tokens=False)["input_ids"]
    ids = list(chain.from_iterable(each))
    return ids.count(tokenizer.unk_token_id) < len(ids) / 5


def rival_vectors(towers: Towers) -> Array | None:
    """The rivals as (sentence, width), made once for each model that reads them."""
    if not reads_english(towers):
        return None
    with cache_slot(f"rivals{digest(towers.stamp)}", digest(RIVALS)) as entry:
        with suppress(InputError):
            return np.array(read_feature_file(entry.with_suffix(".npy")))
        groups = list(batched(RIVALS, 8))
        vectors = [
            words[0, : towers.shared_width]
            for some in progress(groups, "measuring the model", len(groups))
            for words in towers.texts(list(some))
        ]
        with atomic(entry.with_suffix(".npy")) as file:
            np.save(file, rivals := np.array(vectors, np.float32))
    return rivals


class Scale:
    """How to judge queries in some videos, each a float16 (time, width)."""

    def __init__(self, videos: Sequence[Tensor], rivals: Array | None) -> None:
        self.videos, self.has_rivals = videos, rivals is not None
        self.centre = np.zeros(videos[0].shape[1], np.float32)
        self.luck = 0.0
        if rivals is None:
            return
        self.centre = rivals.mean(axis=0)
        keys = self.centred(rivals).T
        parts = (part for rows in videos for part in rows.split(4096))
        peaks = torch.stack([(p.float() @ keys).amax(dim=0) for p in parts])
        self.luck = float(peaks.amax(dim=0).quantile(0.5))

    def centred(self, vectors: Array) -> Tensor:
        return F.normalize(torch.tensor(vectors - self.centre), dim=-1)

    def evidence(self, vector: Array, is_picture: bool) -> Array:
        """A query's evidence in each row of each video in turn."""
        vector = vector[: len(self.centre)]
        key = (
            torch.tensor(vector) if is_picture else self.centred(vector)
        ).half()
        cosines = torch.cat([rows @ key for rows in self.videos]).float()
        return cosines.numpy() - (PICTURE_CUT_OFF if is_picture else CUT_OFF)

    def needed(self, best: float, is_picture: bool) -> float:
        """The evidence that a video needs here, if the best one has `best`.

        The more unlike the frames are, the better the best of them suits any
        sentence by luck. The rivals show by how much. And beside a video that
        plainly has the thing, a much fainter one mostly has something like it.
        """
        cut_off = np.clip(self.luck + ABOVE_LUCK, CUT_OFF, HIGHEST_CUT_OFF)
        above_luck = 0.0 if is_picture else float(cut_off - CUT_OFF)
        return max(above_luck, min(best - GAP, PLAIN))


def as_scores(evidence: Array) -> Array:
    """Evidence from 0 to 1, with 0 at 0.5."""
    return 0.5 + 0.5 * np.tanh(8 * evidence, dtype=float)


def occurrences(evidence: Array, step: float, least: float = 0) -> list[Rows]:
    """The stretches of one video that hold a thing, best first.

    An empty room is some evidence of a person in the room, so the levels lie
    between the video's background and its best. An occurrence rises 60% of the
    way, and to `least`. It ends at 50%, and another begins only after a fall to
    25%. `step` is the seconds of a row.
    """
    best, background = evidence.max(), max(np.quantile(evidence, 0.1), ABSENT)
    height = 1 - (best - evidence) / max(best - background, LEAST_RISE)
    rows, falls = np.flatnonzero(height >= 0.5), np.cumsum(height < 0.25)
    breaks = np.flatnonzero(np.diff(falls[rows]) * step > BLINK)
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]] + 1
    peaks = np.maximum.reduceat(evidence, firsts)
    is_high = (np.maximum.reduceat(height, firsts) >= 0.6) & (peaks >= least)
    order = np.argsort(-peaks, kind="stable")
    order = order[is_high[order]]
    return list(zip(firsts[order].tolist(), lasts[order].tolist()))


def without_margins(evidence: Array) -> Rows:
    """The rows that are left when those at each end that clearly lack it go."""
    rows = np.flatnonzero(evidence >= evidence.max() - GAP)
    return int(rows[0]), int(rows[-1]) + 1


def has_gap(evidence: Array) -> bool:
    """Whether two rows on end lie far below a row before and a row after them."""
    before = np.maximum.accumulate(evidence)
    after = np.maximum.accumulate(evidence[::-1])[::-1]
    is_low = np.minimum(before, after) - evidence > GAP
    return bool((is_low[1:] & is_low[:-1]).any())
