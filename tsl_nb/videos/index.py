"""The frames of many videos, held in memory and ready to be scored.

Every frame is scored for every query. That is one pass over half a gigabyte for
100 hours, and so needs no approximate index, which could miss.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.towers import Towers
from tsl_nb.data.workspace import say, workspace
from tsl_nb.task.spans import Array
from tsl_nb.videos.clips import CLIP_NAME
from tsl_nb.videos.containers import opened
from tsl_nb.videos.evidence import Scale, rival_vectors
from tsl_nb.videos.frames import video_files
from tsl_nb.videos.matches import Searched
from tsl_nb.videos.notes import stamp_of
from tsl_nb.videos.store import features_of, footage_of


def files_in(path: Path) -> dict[str, Path]:
    """The videos to search, by name. Clips cut from them would be found twice."""
    if not path.is_dir():
        with opened(path):
            return {path.name: path}
    files = video_files(path)
    rest = {n: p for n, p in files.items() if not CLIP_NAME.fullmatch(p.name)}
    if 0 < len(rest) < len(files):
        say(f"passed over, as clips of a search: {len(files) - len(rest)}")
    return rest or files


class Index:
    """Videos, and their features as float16 (time, width)."""

    def __init__(
        self,
        videos: list[Searched],
        features: list[Array],
        rivals: Array | None,
        failed: list[str],
    ) -> None:
        self.videos, self.features, self.failed = videos, features, failed
        self.starts = np.cumsum([0, *map(len, features)])[:-1]
        self.scale = Scale(list(map(torch.from_numpy, features)), rivals)


def read_index(
    files: dict[str, Path],
    folder: Path | None,
    towers: Towers,
    description: dict[str, Any],
) -> Index:
    """Embed what is new. Of a folder, an unreadable file is named and left out."""
    if folder is None:
        (path,) = files.values()
        own, note = features_of(path, towers, description)
        features, notes = {path: own.astype(np.float16)}, {path: note}
    else:
        footage = footage_of(files.values(), towers, description)
        features, notes = footage.features, footage.notes
    if not features:
        raise InputError(f"{folder}: none of its videos can be read")
    videos = [
        Searched(
            path.absolute(), name, notes[path].duration, notes[path].missing
        )
        for name, path in files.items()
        if path in notes
    ]
    failed = [name for name, path in files.items() if path not in notes]
    rows = [features[files[video.name]] for video in videos]
    return Index(videos, rows, rival_vectors(towers), failed)


_last: dict[str, Index] = {}


def stamp_or_none(path: Path) -> str | None:
    with suppress(OSError):  # reading it will say why
        return stamp_of(path) if path.is_file() else None
    return None


def index_of(
    files: dict[str, Path],
    folder: Path | None,
    towers: Towers,
    description: dict[str, Any],
) -> Index:
    """The index of some files. The last one is kept while none of them changes."""
    stamps = [(name, str(p), stamp_or_none(p)) for name, p in files.items()]
    places = Path.cwd(), workspace().cache
    key = digest(stamps, places, description, towers.stamp)
    if (index := _last.get(key)) is None:
        _last.clear()  # first, so that two are never held
        index = read_index(files, folder, towers, description)
        _last[key] = index
    return index
