"""Which videos a run's weights have learnt from.

A run that starts from another must not be scored on the other's training videos.
Ids cannot settle that: two data sets may both have a `001`, and one video may
have two names. So a run keeps a sketch of each training video, 16 random
projections of four of its clips, with those of the runs that it started from.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from tsl_nb.base.errors import InputError
from tsl_nb.data.checks import videos_of
from tsl_nb.data.corpus import Corpus
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.windows import Windowing, resample
from tsl_nb.data.workspace import progress
from tsl_nb.runs.tensors import checksum, read_tensors, write_tensors
from tsl_nb.task.spans import Array

SEEN = "videos.safetensors"
# Two sketches are of one video if they are this close, against the usual
# distance between two videos: whatever their ids, and with the same id.
COPY, NAMESAKE = 0.02, 0.5


@dataclass(frozen=True)
class Seen:
    """One run's training videos, and how it cut them into clips."""

    clips: int
    windowing: Windowing
    keys: list[str]  # none if they are not known
    sketches: Array  # (video, 16)


@cache
def directions(size: int) -> Array:
    # Unlike a Generator's, this stream stays the same in every NumPy.
    return np.random.RandomState(0).standard_normal((size, 16)).astype("f4")


def sketch(videos: Iterable[Array]) -> Array:
    """The sketches of some videos, from each one's first (clip, width) window."""
    picked = (x[np.arange(1, 8, 2) * len(x) // 8].ravel() for x in videos)
    found = [values @ directions(len(values)) for values in picked]
    return np.array(found, np.float32).reshape(-1, 16)


def seen_in(
    dataset: Dataset,
    keys: list[str],
    clips: int,
    windowing: Windowing,
    corpus: Corpus | None = None,
) -> Seen:
    """These videos, as a run with such clips and windows would have seen them.

    Those that the `corpus` has cut in the same way are not read again.
    """
    durations = videos_of(dataset)

    def first_window(key: str) -> Array:
        seconds = durations[key]
        window = windowing.of(seconds)[0]
        if (
            corpus
            and corpus.clips.shape[1] == clips
            and corpus.windowing.of(seconds)[0, 1] == window[1]
        ):
            return corpus.clips[corpus.rows[key]]
        return resample(dataset.store.read(key), clips, *window / seconds)

    shown = progress(keys, "comparing videos", len(keys))
    return Seen(clips, windowing, keys, sketch(map(first_window, shown)))


def save_seen(folder: Path, runs: list[Seen]) -> None:
    about = json.dumps(
        [
            (s.clips, s.windowing.seconds, s.windowing.above, s.keys)
            for s in runs
        ]
    )
    state = {str(n): torch.tensor(s.sketches) for n, s in enumerate(runs)}
    state["about"] = torch.tensor(np.frombuffer(about.encode(), np.uint8))
    write_tensors(folder / SEEN, state, [])


def read_seen(folder: Path) -> list[Seen]:
    """The training videos of a run, and of those that it started from."""
    state, notes = read_tensors(folder / SEEN)
    if notes.get("checksum") != checksum(state, []):
        raise InputError(f"{folder / SEEN}: is damaged")
    about = json.loads(state["about"].numpy().tobytes())
    return [
        Seen(clips, Windowing(seconds, above), keys, state[str(n)].numpy())
        for n, (clips, seconds, above, keys) in enumerate(about)
    ]


def repeats(old: Seen, new: Seen) -> tuple[dict[str, str], list[str]]:
    """The new videos that are old ones, with their old ids; and mere namesakes."""
    theirs, norm = old.sketches, np.linalg.norm
    others = np.roll(theirs, len(theirs) // 2, axis=0)
    # A single video has no other to be measured against.
    usual = np.median(norm(theirs - others, axis=1)) or norm(theirs[0]) / 20
    order = np.argsort(theirs[:, 0])
    first, second = theirs[order, :2].T.copy()
    numbers = {key: number for number, key in enumerate(old.keys)}
    same, namesakes, near = {}, [], np.float32(COPY * usual)
    for key, ours in zip(new.keys, new.sketches):
        # Two of the numbers rule out nearly all.
        a, b = np.searchsorted(first, [ours[0] - near, ours[0] + near])
        rows = order[a:b][abs(second[a:b] - ours[1]) < near]
        gaps = norm(theirs[rows] - ours, axis=1)
        if (
            key in numbers
            and norm(theirs[numbers[key]] - ours) < NAMESAKE * usual
        ):
            same[key] = key
        elif (gaps < near).any():
            same[key] = old.keys[rows[gaps.argmin()]]
        elif key in numbers:
            namesakes.append(key)
    return same, namesakes
