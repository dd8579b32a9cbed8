"""From one video file to its features.

Every reader of features takes their rows to cover the video evenly. So we round
the number of rows, cut the video into that many equal parts, and take the frame
in the middle of each.
"""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image, Resampling

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.towers import DEFAULT_EXTRACTOR, Prepared, Towers, open_towers
from tsl_nb.task.spans import Array
from tsl_nb.videos.frames import Video, frames_at
from tsl_nb.videos.notes import row_count
from tsl_nb.videos.timeline import Stretch

MAX_ROWS = 2**19
BLOCK = 256  # rows; a still picture, too, shows progress and is saved
RESIZERS = 4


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


def changed(pictures: Iterable[Image]) -> Iterator[Image | None]:
    """The pictures, with None for one that looks like the last one given.

    The tower is nearly all the cost, and a fixed camera or a slide shows it the
    same picture for minutes. Noise moves no cell of a 56 x 56 grid by more than
    6 levels in 255, and a speck a hundredth of the picture wide does.
    """
    last = None
    for picture in pictures:
        cells = np.asarray(picture.resize((56, 56), Resampling.BOX), np.int16)
        if last is None or np.abs(cells - last).max() > 6:
            last = cells
            yield picture
        else:
            yield None


def middles(duration: float, rows: int) -> Array:
    """The time that each row stands for."""
    return (np.arange(rows) + 0.5) * duration / rows


def row_times(video: Video, fps: float) -> Array:
    """The times at which a video is sampled."""
    if (rows := row_count(video.duration, fps)) > MAX_ROWS:
        raise InputError(
            f"{video.path}: {rows:,} frames are past the limit of "
            f"{MAX_ROWS:,}. Lower fps"
        )
    return middles(video.duration, rows)


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that, on leaving, drops the work that it has not begun."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def prepared_ahead(
    frames: Generator[Image], count: int, towers: Towers, ahead: int
) -> Generator[Prepared | None]:
    """The `changed` frames, decoded and prepared while the caller works.

    One thread decodes and a few resize. Only those few hold a whole frame.
    """

    def prepare(picture: Image | None) -> Prepared | None:
        return None if picture is None else towers.prepared(picture)

    with closing(frames), threads(RESIZERS) as pool, threads(1) as decoder:
        ready = pool.map(prepare, changed(frames), buffersize=RESIZERS)
        yield from decoder.map(next, repeat(ready, count), buffersize=ahead)


def blocks(
    video: Video, times: Array, towers: Towers, missing: list[Stretch]
) -> Generator[Array]:
    """The rows for rising `times`, some at a time. Damage goes into `missing`."""
    size = 4 if towers.device.type == "cpu" else 64
    frames = frames_at(video, times, missing)
    vectors: list[Array] = []  # the last of the block before, then the batch's
    batch: list[Prepared] = []
    rows: list[int] = []  # each row's place in `vectors`
    with closing(
        prepared_ahead(frames, len(times), towers, 2 * size)
    ) as ready:
        for count, picture in enumerate(ready, 1):
            if picture is not None:
                batch.append(picture)
            rows.append(len(vectors) + len(batch) - 1)
            if len(batch) == size or len(rows) == BLOCK or count == len(times):
                vectors += list(towers.images(batch)) if batch else []
                if not np.isfinite(block := np.stack(vectors)[rows]).all():
                    raise InputError(
                        f"{video.path}: {towers.label} gives NaN or infinity "
                        f"for it on {towers.device.type}"
                    )
                yield block
                vectors, batch, rows = vectors[-1:], [], []


def embed(video: Video, towers: Towers, fps: float) -> Array:
    """A video's features, as (time, width), with no cache."""
    times = row_times(video, fps)
    return np.concatenate(list(blocks(video, times, towers, [])))


def shows(video: Video, features: Array, towers: Towers) -> bool:
    """Whether features are those of a video, judged by eight of their rows."""
    rows = np.unique(np.linspace(0, len(features) - 1, 8).astype(int))
    times = middles(video.duration, len(features))[rows]
    fresh = towers.images(list(frames_at(video, times)))
    # A row may be that of an earlier frame which looked the same.
    return bool(((fresh * features[rows]).sum(axis=1) > 0.99).all())
