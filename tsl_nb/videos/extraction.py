"""From a folder of videos to a folder of features.

Extraction can be interrupted and run again, and a broken file stops nothing.
A video whose content is known, here or to the store, is not embedded again.
Features of two extractors never mix, and one video's features never give way to
another's. Those of a video that has changed are set aside before it is read
again, so that they are neither used nor lost.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import (
    extractor_of,
    feature_files,
    note_of,
    read_feature_file,
    refuse_other_extractor,
)
from tsl_nb.data.files import read_json, write_json
from tsl_nb.data.model_names import for_file
from tsl_nb.data.places import is_place
from tsl_nb.data.towers import Towers
from tsl_nb.task.spans import Array
from tsl_nb.videos.embedding import open_extractor, shows
from tsl_nb.videos.frames import probe, video_files
from tsl_nb.videos.notes import Note, Source, checksum, readable, save_features
from tsl_nb.videos.progress import Progress
from tsl_nb.videos.store import VideoStore
from tsl_nb.videos.timeline import Stretch
from tsl_nb.videos.wording import missing_text

REPLACED = ".replaced"  # readers of features skip hidden folders


def locked(out: Path) -> AbstractContextManager[Path]:
    """Keep other extractions from changing a folder of features."""
    return cache_slot(f"extract{digest(out.resolve())}", "")


def claim_features(
    out: Path, name: str | Path | None, fps: float | None, device: str
) -> tuple[Towers, dict[str, Any]]:
    """The extractor to fill `out` with, noted there or checked against its note."""
    path = out / "extractor.json"
    with locked(out):
        known = extractor_of(out) if path.exists() else {}
        if "fingerprint" not in known and (known or any(feature_files(out))):
            raise InputError(
                f"{out}: holds features that were made elsewhere. Choose a new folder"
            )
        towers, description = open_extractor(known, name, fps, device)
        refuse_other_extractor(
            description, known, "this extraction", f"{out} was made"
        )
        note = known or description
        if is_place(note["name"]):  # it may have moved, or be absolute
            note = for_file(note | {"name": towers.name}, out)
        if not known or note != read_json(path):
            out.mkdir(parents=True, exist_ok=True)
            write_json(path, note)
    return towers, description


class Taken(InputError):
    """A video's id belongs to the features of another."""

    def __init__(self, path: Path, target: Path, owner: Path | None) -> None:
        super().__init__(
            f"{path}: has the same id as {owner or 'another video'}, whose "
            f"features are in {target}. Rename it, or extract a folder that holds "
            f"both. If it is to replace that video, delete {target.name}"
        )


class Destination:
    """A folder of features, while one call fills it."""

    def __init__(self, folder: Path, store: VideoStore) -> None:
        self.folder, self.store = folder, store
        self.towers, self.fps = store.towers, store.fps
        # A file system may have given a name another Unicode form.
        self.files = {
            video_key(file.with_suffix("").as_posix()): folder / file
            for file in feature_files(folder)
            if file.suffix == ".npy"
        }
        # Where videos were noted (None, by older versions) and are found now.
        self.moves: set[tuple[Path | None, Path]] = set()

    def target_of(self, name: str, path: Path) -> Path:
        """The file for the features of the video with this relative name."""
        key = video_key(name)
        if any(part[:1] in ("", ".") for part in key.split("/")):
            raise InputError(
                f"{path}: its features would be a hidden file. Rename it"
            )
        return self.files.get(key, self.folder / f"{key}.npy")

    def looks_finished(self, name: str, path: Path) -> bool:
        """A quick guess, for the time left."""
        with suppress(InputError, OSError):
            note = Note.beside(self.target_of(name, path))
            return bool(note and note.source.size == path.stat().st_size)
        return False

    @cached_property
    def by_content(self) -> dict[str | None, Path]:
        """The feature files that were here at first, by their video's checksum."""
        notes = ((Note.beside(file), file) for file in self.files.values())
        return {note.source.checksum: file for note, file in notes if note}

    def twin(self, source: Source) -> tuple[Array, Note] | None:
        """The features that a video has here under another name."""
        file = self.by_content.get(source.checksum)
        if (
            file
            and (note := Note.beside(file))
            and note.source.checksum == source.checksum
            and note.vouches_for(file, self.fps)
        ):
            return read_feature_file(file).copy(), note
        return None

    def update(
        self, name: str, path: Path, progress: Progress
    ) -> tuple[Note, bool]:
        """Bring a video's features up to date; say whether they are new."""
        if not path.exists():
            raise InputError(f"{path}: is a link to nothing")
        target = self.target_of(name, path)
        with locked(self.folder):
            note = Note.beside(target)
            with readable(path):
                source = Source.of(path, target, note.source if note else None)
            if note and self.is_same(path, source, note, target):
                if self.keep(path, source, note, target):
                    return note, False
            elif note and not self.replaces(path, source, note, target):
                raise Taken(path, target, note.source.path(target))
            twin = self.twin(source)
            self.set_aside(target, progress)
        features, note = twin or self.store.get(path, progress, source)
        note.source = source
        with locked(self.folder):
            rival = Note.beside(target)  # from a call that ran meanwhile
            if rival and rival.source.checksum != source.checksum:
                raise Taken(path, target, rival.source.path(target))
            save_features(target, features.astype("float32"), note)
        return note, True

    def is_same(
        self, path: Path, source: Source, note: Note, target: Path
    ) -> bool:
        """Whether a video has the content that a note was made from."""
        if note.source.checksum:
            return note.source.checksum == source.checksum
        if note.source.size != source.size:
            return False
        if note.source.modified == source.modified:
            return True
        # An older note, and perhaps a copy that did not keep the date.
        video = probe(path)
        return abs(video.duration - note.duration) < 0.1 and (
            not note.vouches_for(target, self.fps)
            or shows(video, read_feature_file(target), self.towers)
        )

    def keep(
        self, path: Path, source: Source, note: Note, target: Path
    ) -> bool:
        """Keep a video's features if they are sound, and note where it now is."""
        was = note.source.path(target)
        self.moves.add((was and was.parent, path.parent))
        if not note.vouches_for(target, self.fps):
            return False
        # Older versions read only one part of a joined recording.
        if was is None and abs(probe(path).duration - note.duration) > 1:
            return False
        is_copy = (
            was and was.exists() and not note.source.is_at(source, target)
        )
        if note.source != source and not is_copy:
            note.source = source
            note.write(target)
        return True

    def replaces(
        self, path: Path, source: Source, note: Note, target: Path
    ) -> bool:
        """Whether a video is a new version of the one in a note.

        It is if it lies in the same place, or if that one is gone and its
        neighbours have turned up beside this one.
        """
        was = note.source.path(target)
        if was is None:
            return (None, path.parent) in self.moves
        return note.source.is_at(source, target) or (
            was.name == path.name
            and not was.exists()
            and (was.parent, path.parent) in self.moves
        )

    def set_aside(self, target: Path, progress: Progress) -> None:
        """Take features out of use, and keep them."""
        if not target.exists():
            return
        below = target.parent.relative_to(self.folder)
        shelf = self.folder / REPLACED / checksum(target)[:8] / below
        shelf.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, (target, note_of(target))):
            file.replace(shelf / f"{file.name}.old")
        progress.say(
            f"{target}: is out of date or damaged, and has moved to {shelf}"
        )


@dataclass
class Extracted:
    """What became of each video."""

    done: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # finished before
    failed: dict[str, str] = field(default_factory=dict)  # with the cause
    missing: dict[str, list[Stretch]] = field(default_factory=dict)  # seconds


def outcomes(
    files: dict[str, Path], destination: Destination, progress: Progress
) -> Iterator[tuple[str, tuple[Note, bool] | InputError]]:
    """What `update` says of each video, or why it failed.

    One whose id is taken is tried again last, when it is known which folders
    have moved.
    """
    queue = [(name, False) for name in files]
    for name, is_last_try in queue:
        try:
            with progress.working_on(files[name]):
                outcome = destination.update(name, files[name], progress)
            yield name, outcome
        except InputError as error:
            if isinstance(error, Taken) and not is_last_try:
                queue.append((name, True))
            else:
                yield name, error


def fill(
    destination: Destination, files: dict[str, Path], progress: Progress
) -> Extracted:
    """Update each video's features, and say what became of it."""
    result, found = Extracted(), outcomes(files, destination, progress)
    for number, (name, outcome) in enumerate(found, 1):
        count = f"{number}/{len(files)}"
        if isinstance(outcome, InputError):
            result.failed[name] = str(outcome)
            progress.say(f"{count} failed: {outcome}")
            continue
        note, is_new = outcome
        (result.done if is_new else result.skipped).append(name)
        if note.missing:
            result.missing[name] = note.missing
            progress.say(f"{count} {name}: {missing_text(note.missing)}")
        elif is_new:
            progress.say(f"{count} {name}")
    return result


def extract(
    videos: str | Path,
    out: str | Path,
    extractor: str | Path | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> Extracted:
    """Write the features of a video, or of a folder of them, into `out`.

    The extractor and frame rate are by default those that `out` was begun with.
    """
    files, out = video_files(Path(videos).expanduser()), Path(out).expanduser()
    towers, description = claim_features(out, extractor, fps, device)
    with closing(VideoStore(towers, description)) as store:
        destination = Destination(out, store)
        new = [
            path
            for name, path in files.items()
            if not destination.looks_finished(name, path)
        ]
        with closing(Progress(new, store.fps)) as progress:
            return fill(destination, files, progress)
