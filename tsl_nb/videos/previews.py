import io
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL.Image import Image

from tsl_nb.base.errors import needs
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import file_stamp
from tsl_nb.data.files import atomic
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array, length
from tsl_nb.videos.frames import Video, frames_at


def encode(frames: Iterable[tuple[float, Image]], side: int = 480) -> bytes:
    """An MP4 of (time, picture) pairs, at most `side` pixels wide or high."""
    av, data, tick = needs("av"), io.BytesIO(), Fraction(1, 1000)
    with av.open(data, "w", "mp4") as file:
        options = {"preset": "veryfast", "crf": "27", "g": "30", "bf": "0"}
        stream = file.add_stream("libx264", 10, options, time_base=tick)
        for number, (time, picture) in enumerate(frames):
            if number == 0:
                zoom = min(1, side / max(picture.size))
                codec = stream.codec_context
                codec.width, codec.height = (
                    2 * max(1, round(n * zoom / 2)) for n in picture.size
                )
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
    """When to take frames, so that a preview shows these spans."""
    wanted = np.array(
        [[0, duration]]
        if duration <= 60
        else [(s[0] - 1, s[1] + 1) for s in spans]
    )
    step = max(0.1, length(wanted).sum() / 1200)
    return step * np.concatenate(
        [np.arange(a // step, b // step + 1) for a, b in wanted]
    )


def playable(video: Video) -> Path:
    """A file that shows all of a video in a browser, on our clock."""
    if video.plays_in_browser and video.path.stat().st_size < 2**29:
        return video.path
    what = f"preview{digest(video.path.resolve())}"
    with cache_slot(what, digest(file_stamp(video.path))) as entry:
        if not (copy := entry.with_suffix(".mp4")).exists():
            times = np.arange(0, video.duration, 0.1)
            with atomic(copy) as file:
                file.write(encode(timed_frames(video, times), side=640))
    return copy
