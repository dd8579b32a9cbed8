"""Videos of any length as the same number of clips.

A clip is the mean of the rows that it covers, with a row that it covers in part
counting in part. Picking every k-th row would lose whatever happens in between.

A long video is first cut into windows, each of which is then a video like any
other. They overlap by half or a little more, so a moment of up to half a window
lies whole in one. The first starts with the video, and the last ends with it.
"""

import math
from dataclasses import dataclass

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.task.spans import Array


def resample(
    features: Array, clips: int, start: float = 0, end: float = 1
) -> Array:
    """(time, width), or a share of its time, as (clips, width)."""
    rows = len(features)
    if (rows, start, end) == (clips, 0, 1):
        return np.array(features)
    cuts = np.linspace(start * rows, end * rows, clips + 1)
    edges = np.union1d(cuts, np.arange(math.ceil(cuts[0]), cuts[-1]))
    row = edges[:-1].astype(int).clip(max=rows - 1)
    share = (np.diff(edges) * clips / (cuts[-1] - cuts[0])).astype(np.float32)
    first = np.searchsorted(edges, cuts)
    result = np.zeros((clips, features.shape[1]), dtype=np.float32)
    for step in range(
        np.diff(first).max()
    ):  # each clip's first piece, second...
        piece = np.minimum(first[:-1] + step, first[1:] - 1)
        weight = share[piece] * (piece == first[:-1] + step)
        result += features[row[piece]] * weight[:, None]
    return result


MAX_WINDOWS = 20_000


@dataclass(frozen=True)
class Windowing:
    """Videos of over `above` seconds are seen in windows of `seconds`."""

    seconds: float | None = None
    above: float = 0

    def of(self, duration: float) -> Array:
        """A video's windows, as (window, 2) in seconds; for most, just one."""
        if self.seconds is None or duration <= max(self.above, self.seconds):
            return np.array([[0, duration]])
        count = math.ceil(2 * duration / self.seconds) - 1
        if count > MAX_WINDOWS:
            raise InputError(
                f"a duration of {duration:g} s is past the limit of {MAX_WINDOWS:,} "
                f"windows of {self.seconds:g} s. Is it in seconds?"
            )
        starts = np.linspace(0, duration - self.seconds, count)
        return np.stack([starts, starts + self.seconds], axis=1).clip(
            max=duration
        )

    def stretch(self, seconds: Array) -> Array:
        """Lengths against a window's, which is that of a typical training video."""
        return seconds / (self.seconds or seconds)

    def cut(self, features: Array, duration: float, clips: int) -> Array:
        """A video's features as (window, clip, width)."""
        parts = self.of(duration) / duration
        return np.stack([resample(features, clips, *part) for part in parts])
