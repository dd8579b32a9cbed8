import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.Image import Image

from tsl_nb.base.errors import InputError, needs
from tsl_nb.base.ids import VIDEO_SUFFIXES
from tsl_nb.data.features import files_below

CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg"


MAX_SECONDS = 24 * 3600


def video_files(videos: Path) -> dict[str, Path]:
    """The videos in and below a folder, or one video, by relative name."""
    if videos.is_file():
        return {videos.name: videos}
    found = {
        p.as_posix(): videos / p for p in files_below(videos, VIDEO_SUFFIXES)
    }
    if not found:
        raise InputError(
            f"{videos}: is not a video, nor a folder that holds any ({' '.join(VIDEO_SUFFIXES)})"
        )
    return found


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """A file's container, and its video stream."""
    av = needs("av")
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        with av.open(
            str(path.absolute()),
            container_options=options,
        ) as file:
            cover = av.stream.Disposition.attached_pic
            streams = [
                s for s in file.streams.video if not s.disposition & cover
            ]
            if not streams or streams[0].codec_context is None:
                raise InputError(f"{path}: has no picture that can be decoded")
            streams[0].codec_context.thread_type = "AUTO"
            yield file, streams[0]
    except av.FFmpegError as error:
        cause = (
            "it is damaged, or is not a video"
            if isinstance(error, ValueError)
            else error.strerror
        )
        raise InputError(f"{path}: cannot be read: {cause}") from None


@dataclass(frozen=True)
class Video:
    """What one pass over a file's packets shows. Times are in seconds."""

    path: Path
    origin: float  # the timestamp that a player calls zero
    duration: float
    keyframes: list[float]  # timestamps at which decoding can start
    plays_in_browser: bool


def probe(path: Path) -> Video:
    """Measure a video file."""
    with opened(path) as (file, stream):
        origin = (file.start_time or 0) / 1e6
        end = -math.inf
        end_of_any = 0.0
        keyframes = []
        for packet in file.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.is_discard:
                continue
            until = (
                float((stamp + (packet.duration or 0)) * packet.time_base)
                - origin
            )
            end_of_any = max(end_of_any, until)
            if packet.stream is stream:
                end = max(end, until)
                keyframes += [
                    float(stamp * packet.time_base)
                ] * packet.is_keyframe
        stated = (file.duration or 0) / 1e6 - max(origin, 0)
        if end_of_any < 0.98 * stated - 1:
            raise InputError(
                f"{path}: is cut short, at {end_of_any:.1f} of {stated:.1f} s"
            )
        if not 0 < end <= MAX_SECONDS:
            raise InputError(
                f"{path}: has no frames, or is past the limit of 24 hours"
            )
        indexed = file.format.name.startswith(("mov", "matroska"))
        plays = (
            path.suffix.lower() in (".mp4", ".m4v", ".webm")
            and stream.codec_context.name in ("h264", "vp8", "vp9")
            and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
        )
        return Video(
            path,
            origin,
            end,
            sorted(keyframes) * indexed,
            indexed and plays and origin == 0,
        )


def upright(frame: Any, stream: Any) -> Image:
    """A frame as a player shows it."""
    picture: Image = frame.to_image()
    if (aspect := stream.sample_aspect_ratio or 1) != 1:
        picture = picture.resize(
            (round(picture.width * aspect), picture.height)
        )
    return (
        picture.rotate(frame.rotation, expand=True)
        if frame.rotation
        else picture
    )


def stamped(file: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Frames with their timestamps; one that has none follows the one before."""
    time, step = -math.inf, 1 / float(stream.guessed_rate or 25)
    for frame in file.decode(stream):
        time = max(time + step, 0) if frame.time is None else frame.time
        yield time, frame


def frames_at(video: Video, times: Iterable[float]) -> Iterator[Image]:
    """The picture on show at each of the rising `times`."""
    with opened(video.path) as (file, stream):
        frames, shown = stamped(file, stream), None
        due, ahead = next(frames, (math.inf, None))
        for time in times:
            time += video.origin + 1e-6
            last_key = bisect_right(video.keyframes, time) - 1
            if last_key >= 0 and video.keyframes[last_key] > due + 2:
                file.seek(
                    round(video.keyframes[last_key] / stream.time_base),
                    stream=stream,
                )
                frames = stamped(file, stream)
                due, ahead = next(frames, (math.inf, None))
            while due <= time:
                shown, (due, ahead) = ahead, next(frames, (math.inf, None))
            if shown is None and ahead is None:
                raise InputError(
                    f"{video.path}: has no frame that can be decoded"
                )
            yield upright(ahead if shown is None else shown, stream)
