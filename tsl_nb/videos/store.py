"""The features of video files, kept in the cache so that each is embedded once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import read_feature_file
from tsl_nb.data.towers import Towers
from tsl_nb.data.workspace import say
from tsl_nb.task.spans import Array
from tsl_nb.videos.embedding import watch
from tsl_nb.videos.notes import Note, Source, save_features, stamp_of


def features_of(
    path: Path, towers: Towers, description: dict[str, Any]
) -> tuple[Array, Note]:
    """A video's features and their note, extracted at most once."""
    fps = description["fps"]
    what = digest(path.resolve(), description | {"name": None})
    with cache_slot(f"video{what}", stamp_of(path)) as folder:
        target = folder / "features.npy"
        if (note := Note.beside(target)) and note.vouches_for(target, fps):
            return np.array(read_feature_file(target)), note
        info = path.stat()
        source = Source(size=info.st_size, modified=info.st_mtime_ns)
        features, note = watch(path, source, towers, fps)
        save_features(target, features, note)
        return features, note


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
    for path in paths:
        try:
            features, footage.notes[path] = features_of(
                path, towers, description
            )
            footage.features[path] = features.astype(np.float16)
        except InputError as error:
            footage.failed[path] = error
            say(f"skipped {error}")
    return footage
