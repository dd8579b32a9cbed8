"""Opening a file with FFmpeg, which decides by its content what it is.

FFmpeg would also follow a playlist, a list of files to join or a pattern of
picture names, to other files or to the network. So it gets one open file and no
protocol with which to open another.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import FileIO
from itertools import islice
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from tsl_nb.base.errors import InputError, needs

# Formats that point to other data, and those in which FFmpeg draws a text file.
NOT_VIDEO = {
    "concat", "dash", "hls", "imf", "lavfi", "rtp", "rtsp", "sap", "sdp",
    "vobsub", "webm_dash_manifest",
    "adf", "bin", "idf", "tty", "xbin",
}  # fmt: skip


@cache
def options() -> dict[str, str]:
    """How every file is opened."""
    names = {n for n in needs("av").formats_available if "," not in n}
    return {
        "format_whitelist": ",".join(sorted(names - NOT_VIDEO)),
        "protocol_whitelist": "none",
        "pattern_type": "none",  # %d in a picture's name means nothing
        "fflags": "+genpts+sortdts",  # read AVI by its index, which outlives damage
        "merge_pmt_versions": "1",  # a broadcast may renumber its streams
    }


class NoPicture(InputError):
    """A file that FFmpeg knows, such as sound or subtitles."""


def picture_stream(file: Any, path: Path) -> Any:
    """The stream that a player would show."""
    cover = needs("av").stream.Disposition.attached_pic
    streams = [s for s in file.streams.video if not s.disposition & cover]
    if not streams:
        raise NoPicture(f"{path}: has no picture")
    best = file.streams.best("video")
    stream = best if best in streams else streams[0]
    if stream.cctx is None:
        raise InputError(f"{path}: has no picture that can be decoded")
    return stream


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """A file's container, and its video stream."""
    av = needs("av")
    if path.exists() and not path.is_file():  # a pipe would block
        raise InputError(f"{path}: cannot be read: it is not a file")
    try:
        with SeekableFile(path) as data:
            # Some of the options are for one format only.
            with catch_warnings(
                action="ignore", category=av.UnusedOptionWarning
            ):
                file = av.open(data, "r", container_options=options())
            with file:
                yield file, picture_stream(file, path)
    except av.FFmpegError:
        raise InputError(
            f"{path}: cannot be read: it is damaged, or is not a video"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


class SeekableFile(FileIO):
    """A file that fails to seek as FFmpeg expects: with -1."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError:  # a damaged index points before the start
            return -1


def packets_of(file: Any) -> Iterator[Any]:
    """The packets of all streams, going on past what cannot be parsed."""
    av, failures = needs("av"), 0
    while failures < 100:
        try:
            for packet in file.demux():
                if packet.size or packet.pts is not None:  # else the end
                    failures = 0
                    yield packet
            return
        except av.FFmpegError:
            failures += 1


def moves(path: Path) -> bool:
    """Whether a file that FFmpeg can read is a video, and not a picture or sound."""
    try:
        with opened(path) as (file, stream):
            own = (p for p in packets_of(file) if p.stream is stream)
            return len(list(islice(own, 2))) == 2
    except NoPicture:
        return False
