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
    dataset: Dataset, keys: list[str], clips: int, windowing: Windowing
) -> Seen:
    """These videos, as a run with such clips and windows would have seen them."""
    durations, store = videos_of(dataset), dataset.store
    firsts = (
        resample(
            store.read(k), clips, *windowing.of(durations[k])[0] / durations[k]
        )
        for k in progress(keys, "comparing videos", len(keys))
    )
    return Seen(clips, windowing, keys, sketch(firsts))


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
    theirs, ours = (torch.tensor(s.sketches).double() for s in (old, new))
    usual = (theirs - theirs.roll(len(theirs) // 2, 0)).norm(dim=1).median()
    slack = 1e-3 * ours.norm(dim=1)  # for one old video, which has no spread
    nearest = [torch.cdist(some, theirs).min(dim=1) for some in ours.split(64)]
    gaps, places = (torch.cat(each).tolist() for each in zip(*nearest))
    numbers = {key: number for number, key in enumerate(old.keys)}
    same, namesakes = {}, []
    for i, key in enumerate(new.keys):
        if gaps[i] <= (COPY * usual or slack[i]):
            same[key] = old.keys[places[i]]
        elif key in numbers:
            if (ours[i] - theirs[numbers[key]]).norm() < NAMESAKE * usual:
                same[key] = key
            else:
                namesakes.append(key)
    return same, namesakes
