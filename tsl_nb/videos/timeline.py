"""When a player shows each frame.

"Frame number 12.5 x 30" is rarely the picture at 12.5 s. Phones vary their frame
rate, recordings do not start at zero, and where two were joined the timestamps
jump. So we go by timestamps, count from where a player does, and close the jumps
as FFmpeg's own tools do.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from tsl_nb.base.errors import needs
from tsl_nb.videos.containers import packets_of

type Stretch = tuple[float, float]

JUMP_AHEAD = 10  # seconds; a shorter gap is a pause in the picture
JUMP_BACK = 0.5
FLUSHES = 32  # emptying a decoder stops at each damaged frame that it holds
NOTICEABLE = 0.5  # a shorter gap, with no error, is a quirk of the codec


def merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The stretches in order, rounded, with those that nearly touch as one."""
    result: list[Stretch] = []
    for start, end in sorted(stretches):
        start, end = round(max(start, 0), 2), round(end, 2)
        if result and start <= result[-1][1] + NOTICEABLE:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif end > start:
            result.append((start, end))
    return result


def steadied(packets: Iterable[Any], stream: Any) -> Iterator[Any]:
    """The packets, with a lone wild timestamp put back between its neighbours.

    It would pass for two joins. So after a jump, packets are held back until the
    next one of the picture shows whether the jump lasts.
    """
    far = JUMP_BACK / float(stream.time_base)
    last: int | None = None
    held: list[Any] = []
    for packet in packets:
        dts = packet.dts if packet.stream is stream else None
        if held and dts is None and len(held) < 1000:
            held.append(packet)
            continue
        if held:
            wild = held[0]
            if dts is not None and last is not None and 0 < dts - last < far:
                error = wild.dts - (last + dts) // 2
                wild.dts -= error
                wild.pts = None if wild.pts is None else wild.pts - error
            last = wild.dts  # read before the caller shifts it
            yield from held
            held = []
        if dts is not None and last is not None and abs(dts - last) > far:
            held = [packet]
        else:
            last = last if dts is None else dts
            yield packet
    yield from held


@dataclass
class Interval:
    """What a file holds from one packet of the picture up to the next."""

    dts: float | None  # when the first is decoded, in seconds
    length: float  # how long it is shown
    place: int | None  # in bytes
    size: int  # of all the packets
    corrupt: bool
    sound: dict[int, float] = field(default_factory=dict)  # seconds, by stream

    def silence(self, gap: float) -> float:
        """How much of a gap in the picture the sound does not fill."""
        return gap - max(self.sound.values(), default=0)

    def overwritten(self, packet: Any, share: float) -> bool:
        """Whether enough bytes belong to no packet to explain a gap.

        `share` is the gap's length over that of all the video before it.
        """
        if self.place is None or packet.pos is None:
            return False
        hole = packet.pos - self.place - self.size
        # Packing takes some room too.
        return bool(hole > max(1024, self.size / 4, share * self.place / 10))


class Timeline:
    """One pass over a file, which puts its packets and frames on one clock.

    Times are in seconds from the player's zero.
    """

    def __init__(self, file: Any, stream: Any) -> None:
        self.file, self.stream = file, stream
        self.origin = (file.start_time or 0) / 1e6
        self.step = 1 / float(stream.guessed_rate or 25)
        self.tick = float(stream.time_base)
        flags = needs("av").format.Flags
        self.may_jump = bool(file.format.flags & flags.ts_discont.value)
        self.shift = 0  # ticks added to timestamps, to close the jumps so far
        self.joined = False
        self.end = 0.0  # of the picture
        self.end_of_any = 0.0  # of any stream
        self.missing: list[Stretch] = []

    def time_of(self, item: Any) -> float | None:
        """When a packet or a frame is shown, if it says."""
        stamp = item.dts if item.pts is None else item.pts
        return None if stamp is None else stamp * self.tick - self.origin

    def packets(self) -> Iterator[Any]:
        """The picture's packets from here on, with the jumps closed."""
        since: Interval | None = None
        for packet in steadied(packets_of(self.file), self.stream):
            length = float((packet.duration or 0) * packet.time_base)
            if packet.stream is not self.stream:
                self.note_other(packet, length, since)
                continue
            length = length or self.step
            if since and not packet.is_discard:
                self.cross(since, packet)
            self.place(packet, length)
            dts = since.dts if since and packet.is_discard else None
            if packet.dts is not None and not packet.is_discard:
                dts = packet.dts * self.tick
            since = Interval(
                dts, length, packet.pos, packet.size, packet.is_corrupt
            )
            if packet.size:  # an empty one repeats the picture
                yield packet

    def note_other(
        self, packet: Any, length: float, since: Interval | None
    ) -> None:
        """Count a packet of sound, subtitles or data."""
        if since:
            since.size += packet.size
            if packet.stream.type == "audio":
                index = packet.stream.index
                since.sound[index] = since.sound.get(index, 0) + length
        if packet.pts is not None:
            until = float(packet.pts * packet.time_base) + length - self.origin
            self.end_of_any = max(self.end_of_any, until)

    def cross(self, since: Interval, packet: Any) -> None:
        """Take any gap before a packet as a join, a loss or a pause."""
        if since.dts is not None and packet.dts is not None:
            jump = (packet.dts + self.shift) * self.tick - since.dts
            leaps = (
                self.may_jump
                and since.silence(jump - since.length) > JUMP_AHEAD
            )
            if jump < -JUMP_BACK or (
                leaps
                and not since.overwritten(packet, jump / max(self.end, 1))
            ):
                self.shift -= round((jump - since.length) / self.tick)
                self.joined = True
                return
        if (time := self.time_of(packet)) is None:
            return
        gap = time + self.shift * self.tick - self.end
        damaged = since.corrupt or packet.is_corrupt
        if gap > NOTICEABLE and (
            damaged or since.overwritten(packet, gap / max(self.end, 1))
        ):
            self.missing.append((self.end, self.end + gap))

    def place(self, packet: Any, length: float) -> None:
        """Shift a packet's timestamps, and note how far the picture now goes."""
        if packet.pts is not None:
            packet.pts += self.shift
        if packet.dts is not None:
            packet.dts += self.shift
        if not packet.is_discard:  # cut out by an edit list
            time = self.time_of(packet)
            start = self.end if time is None else time
            self.end = max(self.end, start + length)
            self.end_of_any = max(self.end_of_any, self.end)

    def decoded(self, packet: Any) -> list[Any] | None:
        """The frames that a packet completes; None if it is damaged."""
        try:
            return list(self.stream.decode(packet))
        except needs("av").FFmpegError:
            return None

    def frames(self) -> Iterator[tuple[float, Any]]:
        """The frames from here on, with their times. Notes those that are lost.

        A decoder that works on several frames at once reports an error late. So
        a frame counts as lost when its packet went in and a later one came out.
        """
        waiting: list[float] = []  # a heap of the times that went in
        time, suspect_until = -self.step, -math.inf
        for packet in chain(self.packets(), [None] * FLUSHES):
            sent = packet and not packet.is_discard and self.time_of(packet)
            if isinstance(sent, float):
                heapq.heappush(waiting, sent)
            if (frames := self.decoded(packet)) is None:
                suspect_until = self.end if packet else suspect_until
                if packet and sent is None:
                    time += self.step
                    self.missing.append((time, time + self.step))
            for frame in frames or []:
                stated = self.time_of(frame)
                time = time + self.step if stated is None else stated
                first = waiting[0] if waiting else time
                while waiting and waiting[0] < time + self.tick / 2:
                    heapq.heappop(waiting)
                if time - first > (0 if first < suspect_until else NOTICEABLE):
                    self.missing.append((first, time))
                if frame.is_corrupt:
                    self.missing.append((time, time + self.step))
                yield time, frame
        if waiting and self.end - waiting[0] > NOTICEABLE:
            self.missing.append((waiting[0], self.end))

    def seek(self, time: float) -> None:
        """Go to a keyframe. Only for a file with an index and no joins."""
        stamp = round((time + self.origin) / self.tick)
        self.file.seek(stamp, stream=self.stream)
