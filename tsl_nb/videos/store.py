"""The features of video files, kept in the cache so that each is embedded once.

A video is known by the checksum of its content, so it may be moved, renamed or
copied. All the videos of one extractor and frame rate share one entry of the
cache, a folder, so that ten thousand of them are found as quickly as one:

    CHECKSUM.rows       a video's rows: safetensors, in half precision
    CHECKSUM.N.rows     the rows from N on, of a video that is not finished
    names.txt           the checksums of files seen before, by name and stamp

Whatever is damaged counts as absent, and is made again.
"""

import os
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest, hold, locked, size_limit
from tsl_nb.data.features import reading
from tsl_nb.data.files import atomic, write_text
from tsl_nb.data.towers import Towers
from tsl_nb.task.spans import Array
from tsl_nb.videos.containers import opened
from tsl_nb.videos.embedding import blocks, row_times
from tsl_nb.videos.frames import probe
from tsl_nb.videos.notes import Note, Source, checksum, readable, stamp_of
from tsl_nb.videos.progress import Progress
from tsl_nb.videos.timeline import Stretch, merged

SAVE_EVERY = 10  # seconds: about the most work that a kill can lose
NAME = re.compile(r"([0-9a-f]{20}) ([0-9a-f]{32})\n")


def check_of(features: Array, seconds: Array) -> int:
    """A checksum that shows damage to a stored file."""
    return zlib.crc32(features.data, zlib.crc32(seconds.data))


class Rows(NamedTuple):
    """All or some of a video's features."""

    features: Array
    duration: float
    missing: list[Stretch]

    @classmethod
    def load(cls, file: Path) -> Rows | None:
        """The rows in a file, if it is whole."""
        with suppress(InputError), reading(str(file)):
            saved = safetensors.numpy.load(file.read_bytes())
            features, seconds = saved["features"], saved["seconds"]
            if saved["check"] == check_of(features, seconds):
                duration, *ends = seconds.tolist()
                missing = list(zip(ends[::2], ends[1::2]))
                return cls(features, duration, missing)
        return None

    def save(self, file: Path) -> None:
        seconds = np.append(self.duration, self.missing)
        arrays = {"features": self.features, "seconds": seconds}
        arrays["check"] = np.array([check_of(self.features, seconds)])
        with atomic(file) as data:
            data.write(safetensors.numpy.save(arrays))

    def noted(self, source: Source) -> tuple[Array, Note]:
        return self.features, Note(
            duration=self.duration, source=source, missing=self.missing
        )


def holds(path: Path, source: Source) -> bool:
    """Whether a file still has the content that `source` describes."""
    with suppress(OSError):
        stamp = stamp_of(path)
        if stamp == source.stamp or (
            path.stat().st_size == source.size
            and checksum(path) == source.checksum
        ):
            source.stamp = stamp
            return True
    return False


class VideoStore:
    """The videos that one extractor has embedded at one frame rate."""

    def __init__(self, towers: Towers, description: dict[str, Any]) -> None:
        self.towers, self.fps = towers, description["fps"]
        what = digest(description | {"name": None})
        with cache_slot(f"videos{what}", "") as self.folder:
            self.folder.mkdir(exist_ok=True)
            hold(self.folder, self)
        # The cache drops an entry whole, so this one leaves room for others.
        self.limit = size_limit() // 2
        self.written = 0  # bytes, since the last trim
        self.names_file = self.folder / "names.txt"
        self.names = self.read_names()

    def read_names(self) -> dict[str, str]:
        with suppress(OSError):
            return dict(NAME.findall(self.names_file.read_text("latin-1")))
        return {}

    def describe(self, path: Path) -> Source:
        """A file, with its checksum only if that is known without reading it."""
        with readable(path):
            info, stamp = path.stat(), stamp_of(path)
        return Source(
            size=info.st_size,
            modified=info.st_mtime_ns,
            stamp=stamp,
            checksum=self.names.get(digest(path.name, stamp)),
        )

    def remember(self, path: Path, source: Source) -> None:
        """Note a file's checksum, reading the file if need be."""
        if source.checksum is None:
            with opened(path), readable(path):  # refuse a non-video at once
                source.checksum = checksum(path)
        if (name := digest(path.name, source.stamp)) not in self.names:
            self.names[name] = source.checksum
            with self.names_file.open("a") as file:
                file.write(f"{name} {source.checksum}\n")

    def file(self, source: Source, row: int | None = None) -> Path:
        part = "" if row is None else f".{row}"
        return self.folder / f"{source.checksum}{part}.rows"

    def find(self, source: Source) -> Rows | None:
        """A video's rows, if it is finished."""
        rows = Rows.load(self.file(source)) if source.checksum else None
        if rows:
            with suppress(OSError):
                os.utime(self.file(source))  # `trim` goes by this date
        return rows

    def known(self, path: Path) -> tuple[Array, Note] | None:
        """The features of a file that was seen before, and has not changed."""
        with suppress(InputError):
            if rows := self.find(source := self.describe(path)):
                return rows.noted(source)
        return None

    def get(
        self, path: Path, progress: Progress, source: Source | None = None
    ) -> tuple[Array, Note]:
        """A video's features and their note, embedding what is not there yet."""
        source = source or self.describe(path)
        self.remember(path, source)
        # A second process waits here, and then finds the work done.
        with locked(self.file(source).with_suffix(".lock")):
            rows = self.find(source) or self.embed(path, source, progress)
        if self.written > self.limit / 10:
            self.trim()
        return rows.noted(source)

    def embed(self, path: Path, source: Source, progress: Progress) -> Rows:
        """Embed a video from where it was left, saving parts on the way."""
        video = probe(path)
        times, missing = row_times(video, self.fps), list(video.missing)
        parts, fresh, done = list[Array](), list[Array](), 0
        while part := Rows.load(self.file(source, done)):
            parts.append(part.features)
            missing += part.missing
            done += len(part.features)

        def rows_of(some: list[Array]) -> Rows:
            features = np.concatenate(some, dtype=np.float16)
            return Rows(features, video.duration, merged(missing[:]))

        def save_part() -> None:
            if fresh and holds(path, source):
                part, start = rows_of(fresh), sum(map(len, parts))
                fresh.clear()
                parts.append(part.features)
                part.save(self.file(source, start))

        progress.expect(path, len(times) - done)
        due = time.monotonic() + SAVE_EVERY
        try:
            with closing(
                blocks(video, times[done:], self.towers, missing)
            ) as new:
                for block in new:
                    fresh.append(block.astype(np.float16))
                    progress.advance(path, len(block))
                    if time.monotonic() >= due:
                        save_part()
                        due = time.monotonic() + SAVE_EVERY
        except KeyboardInterrupt:
            save_part()
            raise
        rows = rows_of(parts + fresh)
        if holds(path, source):  # else it is still being written
            rows.save(self.file(source))
            self.written += rows.features.nbytes
        if parts:
            for file in self.folder.glob(f"{source.checksum}.*.*"):
                file.unlink(missing_ok=True)
        return rows

    def trim(self) -> None:
        """Drop the videos that were used least recently, until the rest fit."""
        self.written = 0
        videos = defaultdict[str, dict[Path, os.stat_result]](dict)
        for file in self.folder.glob("*.rows*"):
            with suppress(OSError):  # another process may be trimming
                videos[file.name.partition(".")[0]][file] = file.stat()
        sizes = {
            content: sum(info.st_size for info in files.values())
            for content, files in videos.items()
        }
        excess, dropped = sum(sizes.values()) - self.limit, set()
        for content in sorted(
            videos, key=lambda c: max(i.st_mtime for i in videos[c].values())
        ):
            if excess <= 0:
                break
            lock = self.folder / f"{content}.lock"
            with suppress(OSError), locked(lock, wait=False):
                for file in videos[content]:
                    file.unlink(missing_ok=True)
                excess -= sizes[content]
                dropped.add(content)
        if dropped:
            names = self.read_names().items()
            self.names = {n: c for n, c in names if c not in dropped}
            lines = (f"{n} {c}\n" for n, c in self.names.items())
            write_text(self.names_file, "".join(lines))

    def close(self) -> None:
        if self.written:
            self.trim()


@dataclass
class Footage:
    """Many videos, in the order given. Features are float16 (time, width)."""

    features: dict[Path, Array] = field(default_factory=dict)
    notes: dict[Path, Note] = field(default_factory=dict)
    failed: dict[Path, InputError] = field(default_factory=dict)


def footage_of(
    paths: Iterable[Path], towers: Towers, description: dict[str, Any]
) -> Footage:
    """The features of many videos. An unreadable one is named and skipped."""
    footage = Footage()
    with closing(VideoStore(towers, description)) as store:
        found = {path: store.known(path) for path in paths}
        new = [path for path in found if not found[path]]
        with closing(Progress(new, store.fps)) as progress:
            for path in new:
                try:
                    with progress.working_on(path):
                        found[path] = store.get(path, progress)
                except InputError as error:
                    footage.failed[path] = error
                    progress.say(f"skipped {error}")
    for path, result in found.items():
        if result:
            footage.features[path], footage.notes[path] = result
    return footage


def features_of(
    path: Path, towers: Towers, description: dict[str, Any]
) -> tuple[Array, Note]:
    """One video's features, as float32, and their note."""
    with (
        closing(VideoStore(towers, description)) as store,
        closing(Progress([], store.fps)) as progress,
    ):
        features, note = store.get(path, progress)
    return features.astype(np.float32), note
