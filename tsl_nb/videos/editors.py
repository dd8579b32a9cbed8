"""Moments as a timeline for video editors, in OpenTimelineIO's JSON.

Its library has no build for our Python, and a row of cuts needs little of the
format: https://opentimelineio.readthedocs.io, "File Format Specification".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tsl_nb.videos.clips import frame_rate
from tsl_nb.videos.containers import opened
from tsl_nb.videos.matches import Hit
from tsl_nb.videos.sound import sound_stream

type Node = dict[str, Any]

# Timecode, and so an editor, knows only these. A time may be given at any rate.
RATES = (24000 / 1001, 24, 25, 30000 / 1001, 30, 48, 50, 60000 / 1001, 60)


def node(schema: str, **fields: Any) -> Node:
    return {"OTIO_SCHEMA": schema, **fields}


def frame_of(timecode: str, rate: float) -> int:
    """The number of the frame that a camera calls 01:00:00:00; 0 for other text."""
    parts = re.fullmatch(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})", timecode)
    if not parts:
        return 0
    hour, minute, second, frame = map(int, parts.group(1, 2, 3, 5))
    minutes, whole = 60 * hour + minute, round(rate)
    # Drop-frame code skips some numbers in nine minutes of every ten.
    skipped = 0 if parts[4] == ":" else whole // 15 * (minutes - minutes // 10)
    return (60 * minutes + second) * whole + frame - skipped


@dataclass(frozen=True)
class Media:
    """A video file as an editor counts it."""

    rate: float
    first: int  # editors address frames by the file's own timecode
    has_sound: bool

    @classmethod
    def of(cls, path: Path) -> Media:
        with opened(path) as (file, stream):
            own = float(frame_rate(stream))
            rate = float(min(RATES, key=lambda known: abs(known - own)))
            codes = (x.metadata.get("timecode") for x in (file, *file.streams))
            start = frame_of(next(filter(None, codes), ""), own) / own
            return cls(
                rate, round(start * rate), sound_stream(file) is not None
            )

    def range(self, start: float, end: float) -> Node:
        """Some seconds, as whole frames."""
        first, last = round(start * self.rate), round(end * self.rate)
        at, length = (
            node("RationalTime.1", rate=self.rate, value=float(frames))
            for frames in (self.first + first, max(1, last - first))
        )
        return node("TimeRange.1", start_time=at, duration=length)


def timeline(moments: Sequence[tuple[str, Hit]]) -> Node:
    """Titled moments, end to end, on a track of pictures and a track of sound."""
    media_of, pictures, sounds = cache(Media.of), [], []
    for title, hit in moments:
        media = media_of(hit.path)
        cut = media.range(hit.start, hit.end)
        file = node(
            "ExternalReference.1",
            target_url=hit.path.resolve().as_uri(),
            available_range=media.range(0, hit.video.duration),
        )
        clip = node(
            "Clip.1", name=title, source_range=cut, media_reference=file
        )
        pictures.append(clip)
        sounds.append(
            clip if media.has_sound else node("Gap.1", source_range=cut)
        )
    tracks = [
        node("Track.1", name=kind, kind=kind, children=children)
        for kind, children in (("Video", pictures), ("Audio", sounds))
    ]
    return node(
        "Timeline.1", name="Moments", tracks=node("Stack.1", children=tracks)
    )
