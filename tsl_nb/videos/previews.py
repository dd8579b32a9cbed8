"""Writing MP4s, and small copies of the files that a browser cannot play."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from tsl_nb.base.errors import needs
from tsl_nb.data.cache import cache_slot, digest, hold
from tsl_nb.data.files import atomic
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array
from tsl_nb.videos.containers import opened
from tsl_nb.videos.frames import Video, frames_at, orientation
from tsl_nb.videos.notes import stamp_of
from tsl_nb.videos.sound import SAMPLE_RATE, sound_frame
from tsl_nb.videos.timeline import Timeline

MAX_DIRECT = 2**29  # bytes of a file that a browser is sent as it is
BROWSERS_PLAY = {  # by suffix: FFmpeg's name for the container, and the codecs
    ".mp4": ("mov", ("h264", "vp9")),
    ".m4v": ("mov", ("h264", "vp9")),
    ".webm": ("matroska", ("vp8", "vp9")),
}


def write_film(
    target: IO[bytes],
    frames: Iterable[tuple[float, Image]],
    side: float,
    sound: Iterator[Array] | None = None,
    rate: Fraction | None = None,
    loss: int = 27,
) -> None:
    """Write (time, picture) pairs as an MP4 at most `side` pixels wide or high.

    `sound` has a block of samples for each picture. `rate` says that the
    pictures are evenly spaced, and `loss` is x264's CRF.
    """
    av, tick = needs("av"), 1 / (rate or Fraction(1000))
    with av.open(target, "w", "mp4") as file:
        options = {"preset": "veryfast", "crf": str(loss), "g": "30"}
        # Untagged, a large picture is played with other colours than it was given.
        options |= {"bf": "0", "colorspace": "smpte170m"}
        stream = file.add_stream(
            "libx264", rate or 10, options, time_base=tick
        )
        track = sound and file.add_stream("aac", SAMPLE_RATE, layout="stereo")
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
            if sound and track:
                file.mux(track.encode(sound_frame(next(sound), time)))
        for each in file.streams:
            file.mux(each.encode())


def encode(frames: Iterable[tuple[float, Image]], side: int = 480) -> bytes:
    """A silent MP4 of (time, picture) pairs, which need not be evenly spaced."""
    write_film(data := io.BytesIO(), frames, side)
    return data.getvalue()


def timed_frames(video: Video, times: Array) -> Iterator[tuple[float, Image]]:
    """The frames at these times, and at the very start and end."""
    times = np.unique(
        np.r_[0, times, video.duration].clip(0, video.duration).round(2)
    )
    return zip(times, progress(frames_at(video, times), "preview", len(times)))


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
