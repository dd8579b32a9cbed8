"""From one video file to its features.

Every reader of features takes their rows to cover the video evenly. So we round
the number of rows, cut the video into that many equal parts, and take the frame
in the middle of each.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image, Resampling

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.towers import DEFAULT_EXTRACTOR, Towers, open_towers
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array
from tsl_nb.videos.frames import Video, frames_at, probe
from tsl_nb.videos.notes import Note, Source, row_count
from tsl_nb.videos.timeline import Stretch, merged

MAX_ROWS = 2**19


def open_extractor(
    known: dict[str, Any],
    name: str | Path | None,
    fps: float | None,
    device: str,
) -> tuple[Towers, dict[str, Any]]:
    """An extractor and its description; by default the `known` one, or ours."""
    fps = known.get("fps", 1.0) if fps is None else fps
    if not (isinstance(fps, int | float) and 0 < fps <= 60):
        raise InputError(f"fps must be above 0 and at most 60, not {fps!r}")
    name = name or known.get("name", DEFAULT_EXTRACTOR)
    towers = open_towers(name, pick_device(device), known.get("fingerprint"))
    return towers, towers.describe(float(fps))


def changed(pictures: Iterable[Image], source: list[int]) -> Iterator[Image]:
    """The pictures that differ from the last one given; `source` maps all to these.

    The tower is nearly all the cost, and a fixed camera or a slide shows it the
    same picture for minutes. Noise moves no cell of a 56 x 56 grid by more than
    6 levels in 255, and a speck a hundredth of the picture wide does.
    """
    last, count = None, 0
    for picture in pictures:
        cells = np.asarray(picture.resize((56, 56), Resampling.BOX), np.int16)
        if last is None or np.abs(cells - last).max() > 6:
            last, count = cells, count + 1
            yield picture
        source.append(count - 1)


def middles(duration: float, rows: int) -> Array:
    """The time that each row stands for."""
    return (np.arange(rows) + 0.5) * duration / rows


def embed(
    video: Video,
    towers: Towers,
    fps: float,
    missing: list[Stretch] | None = None,
) -> Array:
    """A video's features, as (time, width). Only a few frames are held at once."""
    rows, source = row_count(video.duration, fps), list[int]()
    if rows > MAX_ROWS:
        raise InputError(
            f"{video.path}: {rows:,} frames are past the limit of "
            f"{MAX_ROWS:,}. Lower fps"
        )
    frames = frames_at(video, middles(video.duration, rows), missing)
    pictures = changed(progress(frames, video.path.name, rows), source)
    size = 4 if towers.device.type == "cpu" else 32
    batches = map(list, batched(pictures, size))
    return np.concatenate([towers.images(batch) for batch in batches])[source]


def watch(
    path: Path, source: Source, towers: Towers, fps: float
) -> tuple[Array, Note]:
    """A video file's features, and their note."""
    video = probe(path)
    missing = list(video.missing)
    features = embed(video, towers, fps, missing)
    note = Note(
        duration=video.duration, source=source, missing=merged(missing)
    )
    return features, note


def shows(video: Video, features: Array, towers: Towers) -> bool:
    """Whether features are those of a video, judged by eight of their rows."""
    rows = np.unique(np.linspace(0, len(features) - 1, 8).astype(int))
    times = middles(video.duration, len(features))[rows]
    fresh = towers.images(list(frames_at(video, times)))
    # A row may be that of an earlier frame which looked the same.
    return bool(((fresh * features[rows]).sum(axis=1) > 0.99).all())
