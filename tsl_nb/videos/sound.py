"""The sound of a video file, on the same clock as its pictures."""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from tsl_nb.base.errors import needs
from tsl_nb.task.spans import Array
from tsl_nb.videos.containers import opened
from tsl_nb.videos.frames import Video
from tsl_nb.videos.timeline import JUMP_AHEAD, Interval, Timeline

SAMPLE_RATE = 48_000
JITTER = SAMPLE_RATE // 20  # a smaller gap is a rounded timestamp


def sound_stream(file: Any) -> Any:
    """The sound that a player would play, or None."""
    track = file.streams.best("audio")
    return None if track is None or track.cctx is None else track


def sound_frame(samples: Array, time: float) -> Any:
    """(2, sample) as an encoder takes it."""
    frame = needs("av").AudioFrame.from_ndarray(samples, "fltp", "stereo")
    frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
    frame.pts = round(time * SAMPLE_RATE)
    return frame


class Listener(Timeline):
    """A pass over a file that keeps the sound, shifted at joins as the picture is."""

    def __init__(self, file: Any, stream: Any) -> None:
        super().__init__(file, stream)
        self.track = sound_stream(file)
        self.heard = deque[tuple[float | None, Any]]()

    def note_other(
        self, packet: Any, length: float, since: Interval | None
    ) -> None:
        super().note_other(packet, length, since)
        if packet.stream is not self.track:
            return
        time = None
        if packet.pts is not None:
            time = float(packet.pts * packet.time_base) - self.origin
            time += self.shift * self.tick
            if self.may_jump and time > self.end + JUMP_AHEAD:
                time = (
                    None  # from past a join that the picture has not reached
                )
        self.heard.append((time, packet))

    def pieces(self) -> Iterator[tuple[float, Array]]:
        """The sound from here on: each piece's first sample, and its (2, sample)."""
        av, place = needs("av"), 0
        # A joined recording may change its kind of sound.
        resamplers = defaultdict[object, Any](
            lambda: av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
        )
        self.heard.clear()
        for _ in chain(self.packets(), [None]):
            while self.heard:
                time, packet = self.heard.popleft()
                try:
                    frames = packet.decode()
                except av.FFmpegError:  # damage is heard as silence
                    continue
                stated = place if time is None else round(time * SAMPLE_RATE)
                place = stated if abs(stated - place) > JITTER else place
                for frame in frames:
                    kind = frame.format.name, frame.layout.name, frame.rate
                    frame.pts = None
                    for piece in resamplers[kind].resample(frame):
                        yield place, piece.to_ndarray()
                        place += piece.samples


def sound_at(
    video: Video, times: Iterable[float], step: float
) -> Iterator[Array]:
    """The (2, sample) that fill `step` seconds from each of the rising `times`."""
    with opened(video.path) as (file, stream):
        line, ended = Listener(file, stream), (math.inf, np.empty((2, 0)))
        pieces = line.pieces()
        at, piece = next(pieces, ended)
        for time in times:
            first, last = (round(t * SAMPLE_RATE) for t in (time, time + step))
            # Sound may be stored a little before its picture.
            key = bisect_right(video.keyframes, time - 1) - 1
            if key >= 0 and video.keyframes[key] > at / SAMPLE_RATE + 2:
                line.seek(video.keyframes[key])
                pieces = line.pieces()
                at, piece = next(pieces, ended)
            block = np.zeros((2, last - first), np.float32)
            while at < last:
                shift, count = int(at) - first, piece.shape[1]
                part = piece[:, max(-shift, 0) : last - int(at)]
                block[:, max(shift, 0) :][:, : part.shape[1]] = part
                if at + count > last:
                    break
                at, piece = next(pieces, ended)
            yield block
