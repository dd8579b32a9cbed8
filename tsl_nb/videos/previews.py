"""Small MP4s, for files that a browser cannot play or that are too large to send.

A video's frames need not be evenly spaced, so a preview can hold only the
stretches that matter and still keep every frame at its true time.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from tsl_nb.base.errors import needs
from tsl_nb.data.cache import cache_slot, digest, hold
from tsl_nb.data.files import atomic
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array, length
from tsl_nb.videos.containers import opened
from tsl_nb.videos.frames import Video, frames_at, orientation
from tsl_nb.videos.notes import stamp_of
from tsl_nb.videos.timeline import Timeline

MAX_DIRECT = 2**29  # bytes of a file that a browser is sent as it is
BROWSERS_PLAY = {  # by suffix: FFmpeg's name for the container, and the codecs
    ".mp4": ("mov", ("h264", "vp9")),
    ".m4v": ("mov", ("h264", "vp9")),
    ".webm": ("matroska", ("vp8", "vp9")),
}


def encode(frames: Iterable[tuple[float, Image]], side: int = 480) -> bytes:
    """An MP4 of (time, picture) pairs, at most `side` pixels wide or high."""
    av, data, tick = needs("av"), io.BytesIO(), Fraction(1, 1000)
    with av.open(data, "w", "mp4") as file:
        options = {"preset": "veryfast", "crf": "27", "g": "30", "bf": "0"}
        stream = file.add_stream("libx264", 10, options, time_base=tick)
        for number, (time, picture) in enumerate(frames):
            if number == 0:
                shape, zoom = picture.size, min(1, side / max(picture.size))
                size = [2 * max(1, round(n * zoom / 2)) for n in shape]
                stream.cctx.width, stream.cctx.height = size
            if picture.size != shape:  # a joined recording may change its size
                picture = ImageOps.pad(picture, shape)
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(time / tick), tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return data.getvalue()


def timed_frames(video: Video, times: Array) -> Iterator[tuple[float, Image]]:
    """The frames at these times, and at the very start and end."""
    times = np.unique(
        np.r_[0, times, video.duration].clip(0, video.duration).round(2)
    )
    return zip(times, progress(frames_at(video, times), "preview", len(times)))


def preview_times(duration: float, spans: Sequence[Sequence[float]]) -> Array:
    """When to take frames, so that a preview shows these spans.

    A short video is shown whole. Of a longer one we show the spans, with a
    second to spare at each end, in at most about 1,200 frames.
    """
    wanted = np.array(
        [[0, duration]]
        if duration <= 60 or not spans
        else [(s[0] - 1, s[1] + 1) for s in spans]
    )
    step = max(0.1, length(wanted).sum() / 1200)
    return step * np.concatenate(
        [np.arange(a // step, b // step + 1) for a, b in wanted]
    )


@lru_cache(maxsize=64)
def browsers_agree(path: Path, stamp: str) -> bool:
    """Whether browsers decode a file, and show the pictures that we see.

    They stop at damage, and not all of them mirror. `stamp` keys the cache.
    """
    container, codecs = BROWSERS_PLAY[path.suffix.lower()]
    with opened(path) as (file, stream):
        if not (
            file.format.name.startswith(container)
            and len(file.streams.video) == 1
            and stream.cctx.name in codecs
            and stream.cctx.pix_fmt in ("yuv420p", "yuvj420p")
        ):
            return False
        line = Timeline(file, stream)
        for packet in line.packets():
            if (frames := line.decoded(packet)) is None:
                return False
            for flipped, degrees in map(orientation, frames):
                if flipped or degrees % 90:
                    return False
                stream.cctx.skip_frame = "ALL"  # from here on, only parse
    return True


def playable(video: Video) -> Path:
    """A file that shows all of a video in a browser, on our clock.

    That is the file itself, with its sound, or else a silent copy, made once.
    Browsers disagree about where a file begins if it does not start at zero.
    """
    path, stamp = video.path, stamp_of(video.path)
    if (
        video.is_plain
        and path.suffix.lower() in BROWSERS_PLAY
        and path.stat().st_size < MAX_DIRECT
        and browsers_agree(path, stamp)
    ):
        return path
    with cache_slot(f"preview{digest(path.resolve())}", stamp) as entry:
        if not (copy := entry.with_suffix(".mp4")).exists():
            times = np.arange(0, video.duration, 0.1)
            with atomic(copy) as file:
                file.write(encode(timed_frames(video, times), side=640))
        hold(entry)  # it is read after the slot is released
    return copy
