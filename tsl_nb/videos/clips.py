"""Cutting moments out of a video, with their sound.

A clip is encoded afresh. Copying packets would be quicker, but could only begin
at a keyframe, which may lie many seconds before the moment.
"""

import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from tsl_nb.data.cache import digest
from tsl_nb.data.files import atomic
from tsl_nb.data.workspace import progress
from tsl_nb.videos.containers import opened
from tsl_nb.videos.frames import Video, frames_at, probe
from tsl_nb.videos.previews import write_film
from tsl_nb.videos.sound import sound_at, sound_stream
from tsl_nb.videos.timeline import Stretch

CLIP_NAME = re.compile(r".*_\d+\.\d-\d+\.\ds_[0-9a-f]{6}\.mp4")


@dataclass(frozen=True)
class Cut:
    """Some seconds of a video, and how to open the file that gets them."""

    start: float
    end: float
    target: Callable[[], AbstractContextManager[IO[bytes]]]


def frame_rate(stream: Any) -> Fraction:
    """A stream's rate. A varying one may claim thousands, or nearly none."""
    rate = Fraction(stream.guessed_rate or 25).limit_denominator(1001)
    return rate if 1 <= rate <= 240 else Fraction(30)


def passes(cuts: Sequence[Cut]) -> list[list[Cut]]:
    """The cuts, in a few groups that can each be made in one pass over the file."""
    groups: list[list[Cut]] = []
    for cut in sorted(cuts, key=lambda cut: cut.start):
        # A cut is rounded up to whole frames, and the slowest rate is 1.
        free = (g for g in groups if g[-1].end + 1 <= cut.start)
        if group := next(free, None):
            group.append(cut)
        else:
            groups.append([cut])
    return groups


def write_cuts(
    video: Video,
    cuts: Sequence[Cut],
    side: float = math.inf,
    fastest: int = 240,
    loss: int = 18,
) -> None:
    """Write each cut as an MP4, by default at the video's own size and rate."""
    with opened(video.path) as (file, stream):
        rate = min(frame_rate(stream), Fraction(fastest))
        has_sound = sound_stream(file) is not None
    step = float(1 / rate)

    def steps(cut: Cut) -> list[float]:
        count = max(1, round((cut.end - cut.start) / step))
        return [n * step for n in range(count)]

    def times(group: list[Cut], lead: float) -> Iterator[float]:
        # Starting on a frame keeps the picture and the sound together.
        return chain.from_iterable(
            (round(cut.start / step) * step + t + lead for t in steps(cut))
            for cut in group
        )

    for group in passes(cuts):
        pictures = frames_at(video, times(group, step / 4))
        sound = sound_at(video, times(group, 0), step)
        with closing(pictures), closing(sound):  # type: ignore[type-var]
            for cut in group:
                own = steps(cut)
                shown = progress(
                    islice(pictures, len(own)), "cutting", len(own)
                )
                with cut.target() as target:
                    heard = sound if has_sound else None
                    write_film(
                        target, zip(own, shown), side, heard, rate, loss
                    )


def small_clips(video: Video, spans: Sequence[Stretch]) -> list[bytes]:
    """An MP4 of each span, light enough to go in a page."""

    def kept_open(file: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(file)

    files = [io.BytesIO() for _ in spans]
    cuts = [Cut(*s, partial(kept_open, f)) for s, f in zip(spans, files)]
    write_cuts(video, cuts, side=480, fastest=12, loss=28)
    return [file.getvalue() for file in files]


def slug(text: str) -> str:
    """A few words that any file system and any shell take as part of a name."""
    words = "-".join(re.findall(r"[^\W_]+", text))
    return words.encode()[:60].decode(errors="ignore") or "clip"


def save_clips(
    path: Path, wanted: Sequence[tuple[str, float, float]], folder: Path
) -> list[Path]:
    """Write a file for each (title, start, end) of a video, and say where.

    A name ends in a digest of its source. So a file that has it already is that
    clip, and nothing is ever written over.
    """
    info, names, cuts = path.stat(), [], {}
    source = path.resolve(), info.st_size, info.st_mtime_ns
    for title, start, end in wanted:
        target = folder / (
            f"{slug(title)}_{slug(path.stem)}_{start:.1f}-{end:.1f}s_"
            f"{digest(source, start, end)[:6]}.mp4"
        )
        names.append(target)
        if not target.exists():
            cuts[target] = Cut(start, end, partial(atomic, target))
    if cuts:
        write_cuts(probe(path), list(cuts.values()))
    return names
