"""Finding video files, measuring them, and taking the picture at any time.

What a player shows, we read, at the times it shows it: past damage, up to a
cut-off end, and the right way round.
"""

import math
import os
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.Image import Image, Transpose

from tsl_nb.base.errors import InputError, needs
from tsl_nb.base.ids import VIDEO_SUFFIXES
from tsl_nb.data.workspace import say
from tsl_nb.videos.containers import moves, opened
from tsl_nb.videos.timeline import NOTICEABLE, Stretch, Timeline, merged

MAX_SECONDS = 24 * 3600
OFTEN_NOT_VIDEO = (".apng", ".gif", ".mod", ".ogg", ".webp")
OUR_FILES = (".npy", ".video.json", "extractor.json")


def may_be_video(path: Path) -> bool:
    """Whether FFmpeg says so, or else the name, so that a broken one is reported."""
    name = path.name.lower()
    named = name.endswith(VIDEO_SUFFIXES)
    if named and not name.endswith(OFTEN_NOT_VIDEO):
        return True
    try:
        return moves(path)
    except InputError:
        return named


def entries_below(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    """All files, and the folders that are hidden or unreadable. Follows links."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = sorted(folder.iterdir(), key=lambda p: (p.is_dir(), p.name))
    except OSError:
        yield folder
        return
    for path in entries:
        if path.is_dir() and not path.name.startswith("."):
            yield from entries_below(path, above | {real})
        else:
            yield path


def say_passed_over(names: list[str]) -> None:
    """Name the files that were left out, a few for each suffix."""
    kinds = defaultdict[str, list[str]](list)
    for name in names:
        kinds[Path(name).suffix.lower()].append(name)
    lists = [
        ", ".join(some[:10]) + f" and {len(some) - 10} more" * (len(some) > 10)
        for some in kinds.values()
    ]
    if lists:
        say(f"passed over, as hidden or not videos: {'; '.join(lists)}")


def video_files(videos: Path) -> dict[str, Path]:
    """The videos in and below a folder, or one video, by relative name."""
    if videos.is_file():
        return {videos.name: videos}
    needs("av")
    found, others = {}, []
    for path in entries_below(videos, frozenset()) if videos.is_dir() else ():
        name = path.relative_to(videos).as_posix()
        if not path.name.startswith(".") and may_be_video(path):
            found[name] = path
        elif not name.endswith(OUR_FILES):
            others.append(name)
    say_passed_over(others)
    if not found:
        raise InputError(
            f"{videos}: is not a video, nor a folder that holds any"
        )
    return found


@dataclass(frozen=True)
class Video:
    """What one pass over a file's packets shows. Times are in seconds."""

    path: Path
    origin: float  # the timestamp that a player calls zero
    duration: float
    keyframes: list[float]  # times to which decoding can jump
    missing: list[Stretch]  # as far as is known without decoding
    is_plain: bool  # its timestamps are the player's clock, from end to end


def stated_duration(file: Any, stream: Any) -> float:
    """The length that the header promises; 0 if it promises none."""
    if file.format.name == "avi":  # FFmpeg shortens the other to fit the file
        return float(stream.frames * stream.time_base)
    if file.duration_estimation_method != "stream":
        return 0
    origin = file.start_time if file.format.name.startswith("matroska") else 0
    return float((file.duration or 0) - max(origin or 0, 0)) / 1e6


def probe(path: Path) -> Video:
    """Measure a video file.

    A header may lack the duration, or state that of a download which never
    finished. So we run through the packets, and see where they really end.
    """
    with opened(path) as (file, stream):
        line, keyframes, shown, edited = Timeline(file, stream), [], 0, False
        for packet in line.packets():
            if line.end > MAX_SECONDS:
                raise InputError(f"{path}: is past the limit of 24 hours")
            time = line.time_of(packet)
            if packet.is_discard:
                edited |= shown > 0
                continue
            shown += 1
            if packet.is_keyframe and time is not None:
                keyframes.append(time)
        if line.end <= 0:
            raise InputError(f"{path}: has no frames")
        if shown == 1 and line.end <= 0.1:
            raise InputError(f"{path}: is a picture, not a video")
        stated = stated_duration(file, stream)
        if line.end_of_any < stated - NOTICEABLE:
            line.missing.append((line.end, stated))
        indexed = file.format.name.startswith(("mov", "matroska"))
        steady = indexed and not (line.joined or line.missing or edited)
        return Video(
            path,
            line.origin,
            line.end,
            sorted(keyframes) if steady else [],
            merged(line.missing),
            steady and line.origin == 0,
        )


def orientation(frame: Any) -> tuple[bool, int]:
    """Whether to flip a frame upside down, and then how far to turn it left."""
    # `frame.side_data` would tie the frame into a cycle, and delay its release.
    side_data = needs("av.sidedata.sidedata").SideDataContainer(frame)
    if (matrix := side_data.get("DISPLAYMATRIX")) is None:
        return False, 0
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return a * d < b * c, -round(math.degrees(math.atan2(b, a)))


def upright(frame: Any, stream: Any) -> Image:
    """A frame as a player shows it."""
    picture: Image = frame.to_image()
    if (aspect := stream.sample_aspect_ratio or 1) != 1:
        width = max(1, round(picture.width * float(aspect)))
        picture = picture.resize((width, picture.height))
    flipped, degrees = orientation(frame)
    if flipped:
        picture = picture.transpose(Transpose.FLIP_TOP_BOTTOM)
    return picture.rotate(degrees, expand=True) if degrees else picture


def frames_at(
    video: Video, times: Iterable[float], missing: list[Stretch] | None = None
) -> Generator[Image]:
    """The picture on show at each of the rising `times`.

    That is the last frame whose time is not later, so a picture stays through
    damage. The stretches that could not be decoded are added to `missing`.
    Only two frames are held, and a far time is reached by its keyframe.
    """
    with opened(video.path) as (file, stream):
        stream.cctx.thread_type = "AUTO"
        line, ended = Timeline(file, stream), (math.inf, None)
        line.missing = [] if missing is None else missing
        frames, shown = line.frames(), None
        due, ahead = next(frames, ended)
        for time in times:
            time += 1e-6
            last_key = bisect_right(video.keyframes, time) - 1
            if last_key >= 0 and video.keyframes[last_key] > due + 2:
                line.seek(video.keyframes[last_key])
                shown = ahead
                frames = line.frames()
                due, ahead = next(frames, ended)
            while due <= time:
                shown = ahead
                due, ahead = next(frames, ended)
            if shown is None and ahead is None:
                raise InputError(
                    f"{video.path}: has no frame that can be decoded"
                )
            yield upright(ahead if shown is None else shown, stream)
