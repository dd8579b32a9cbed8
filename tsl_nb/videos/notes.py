"""The note beside a video's features: what they cover, and where they came from.

A name, a size and a date do not identify a video: cameras reuse names, and copies
keep dates. So a note holds checksums of the video and of the features.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.features import note_of, read_feature_file
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.places import located, portable
from tsl_nb.task.spans import Array


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Name a video that cannot be read."""
    try:
        if path.exists() and not path.is_file():  # a pipe would block
            raise InputError(f"{path}: cannot be read: it is not a file")
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def stamp_of(path: Path) -> str:
    """Text that changes whenever a video does, found without reading it all."""
    info, samples = path.stat(), hashlib.sha256()
    # Windows and memory cards do not record when a file was last replaced.
    with path.open("rb", buffering=0) as file:
        for part in range(8):
            file.seek(part * info.st_size // 8)
            samples.update(file.read(4096))
    dates = info.st_mtime_ns, info.st_ctime_ns
    return digest(info.st_size, dates, samples.hexdigest())


class Source(BaseModel):
    """A video file. Notes of versions 0.1 and 0.2 have only the size and date."""

    size: int
    modified: int
    name: str | None = None
    folder: str | None = None  # `portable`, from the note's folder
    place: str | None = None  # a digest, which holds if the features move
    stamp: str | None = None
    checksum: str | None = None

    @classmethod
    def of(cls, path: Path, target: Path, known: Source | None) -> Source:
        """Describe a video. It is read only if its stamp is not the `known` one."""
        info, stamp = path.stat(), stamp_of(path)
        content = known.checksum if known and known.stamp == stamp else None
        return cls(
            size=info.st_size,
            modified=info.st_mtime_ns,
            name=path.name,
            folder=portable(path.parent, target.parent),
            place=digest(str(path.parent.resolve() / path.name)),
            stamp=stamp,
            checksum=content or checksum(path),
        )

    def path(self, target: Path) -> Path | None:
        """Where the video was, for the features in `target`."""
        if self.folder is None or self.name is None:
            return None
        return located(self.folder, target.parent) / self.name

    def is_at(self, other: Source, target: Path) -> bool:
        """Whether two descriptions are of one place on the disk."""
        mine, theirs = self.path(target), other.path(target)
        return self.place == other.place or mine == theirs


class Note(BaseModel):
    """The contents of `ID.video.json`."""

    duration: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    source: Source
    missing: list[tuple[float, float]] = []
    checksum: str | None = None  # of the features' file

    @classmethod
    def beside(cls, target: Path) -> Note | None:
        """The note of a feature file, unless either is absent or it is damaged."""
        if not target.exists():
            return None
        try:
            return cls.model_validate(read_json(note_of(target)))
        except InputError, ValidationError:
            return None

    def vouches_for(self, target: Path, fps: float) -> bool:
        """Whether the features are whole, and are those that it describes."""
        try:
            if self.checksum not in (None, checksum(target)):
                return False
            features = read_feature_file(target)
        except InputError, OSError:
            return False
        rows = row_count(self.duration, fps)
        return len(features) == rows and bool(features.any(axis=1).all())

    def write(self, target: Path) -> None:
        """Store the note, for the features that are now in `target`."""
        self.checksum = checksum(target)
        write_json(note_of(target), self.model_dump())


def row_count(duration: float, fps: float) -> int:
    return max(1, round(duration * fps))


def save_features(target: Path, features: Array, note: Note) -> None:
    """Write features, and last their note, which marks them as finished."""
    target.parent.mkdir(parents=True, exist_ok=True)
    note_of(target).unlink(missing_ok=True)
    with atomic(target) as file:
        np.save(file, features)
    note.write(target)
