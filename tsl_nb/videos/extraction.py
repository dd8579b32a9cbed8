import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image, Resampling

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import (
    extractor_of,
    feature_files,
    note_of,
    refuse_other_extractor,
)
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.towers import DEFAULT_EXTRACTOR, Towers, open_towers
from tsl_nb.data.workspace import progress, say
from tsl_nb.task.spans import Array
from tsl_nb.videos.frames import Video, frames_at, probe, video_files


def changed(pictures: Iterable[Image], source: list[int]) -> Iterator[Image]:
    """The pictures that differ from the last one given; `source` maps all to these."""
    last, count = None, 0
    for picture in pictures:
        cells = np.asarray(picture.resize((56, 56), Resampling.BOX), np.int16)
        if last is None or np.abs(cells - last).max() > 6:
            last, count = cells, count + 1
            yield picture
        source.append(count - 1)


def embed(video: Video, towers: Towers, fps: float) -> Array:
    """A video's features, as (time, width). Only a few frames are held at once."""
    rows, source = max(1, round(video.duration * fps)), list[int]()
    if rows > 2**19:
        raise InputError(
            f"{video.path}: {rows:,} frames are past the limit of {2**19:,}. Lower fps"
        )
    times = (np.arange(rows) + 0.5) * video.duration / rows
    pictures = changed(
        progress(frames_at(video, times), video.path.name, rows), source
    )
    size = 32 if towers.device.type == "cuda" else 4
    batches = map(list, batched(pictures, size))
    return np.concatenate([towers.images(batch) for batch in batches])[source]


def extract_one(path: Path, target: Path, towers: Towers, fps: float) -> bool:
    """Write a video's features to `target`, unless they are there and current."""
    info, note = path.stat(), note_of(target)
    source = {"size": info.st_size, "modified": info.st_mtime_ns}
    if (
        target.exists()
        and note.exists()
        and read_json(note).get("source") == source
    ):
        return False
    video = probe(path)
    features = embed(video, towers, fps)
    target.parent.mkdir(parents=True, exist_ok=True)
    note.unlink(missing_ok=True)
    with atomic(target) as file:
        np.save(file, features)
    write_json(note, {"duration": video.duration, "source": source})
    return True


def open_extractor(
    known: dict[str, Any],
    name: str | Path | None,
    fps: float | None,
    device: str,
) -> tuple[Towers, dict[str, Any]]:
    """An extractor and its description; by default the `known` one, or ours."""
    fps = known.get("fps", 1.0) if fps is None else fps
    if not (
        isinstance(fps, int | float) and 0 < fps <= 60 and math.isfinite(fps)
    ):
        raise InputError(f"fps must be above 0 and at most 60, not {fps!r}")
    name = name or known.get("name", DEFAULT_EXTRACTOR)
    towers = open_towers(name, pick_device(device), known.get("fingerprint"))
    return towers, towers.describe(float(fps))


def claim_features(
    out: Path, name: str | Path | None, fps: float | None, device: str
) -> tuple[Towers, float]:
    """The extractor to fill `out` with, noted there or checked against its note."""
    with cache_slot(f"extract{digest(out.resolve())}", ""):
        known = extractor_of(out) if (out / "extractor.json").exists() else {}
        if "fingerprint" not in known and (known or any(feature_files(out))):
            raise InputError(
                f"{out}: holds features that were made elsewhere. Choose a new folder"
            )
        towers, description = open_extractor(known, name, fps, device)
        refuse_other_extractor(
            description, known, "this extraction", f"{out} was made"
        )
        if not known:
            out.mkdir(parents=True, exist_ok=True)
            write_json(out / "extractor.json", description)
    return towers, description["fps"]


@dataclass
class Extracted:
    """What became of each video."""

    done: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # finished before
    failed: dict[str, str] = field(default_factory=dict)  # with the cause


def extract(
    videos: str | Path,
    out: str | Path,
    extractor: str | Path | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> Extracted:
    """Write the features of a video, or of a folder of them, into `out`."""
    files, out = video_files(Path(videos).expanduser()), Path(out).expanduser()
    towers, fps = claim_features(out, extractor, fps, device)
    result, owners = Extracted(), dict[str, str]()
    for number, (name, path) in enumerate(files.items(), start=1):
        key = video_key(name)
        try:
            if (owner := owners.setdefault(key, name)) != name:
                raise InputError(
                    f"{path}: has the same id as {owner}. Rename one"
                )
            if not path.exists():
                raise InputError(f"{path}: is a link to nothing")
            is_new = extract_one(path, out / f"{key}.npy", towers, fps)
        except InputError as error:
            result.failed[name] = str(error)
            say(f"{number}/{len(files)} failed: {error}")
            continue
        (result.done if is_new else result.skipped).append(name)
        if is_new:
            say(f"{number}/{len(files)} {name}")
    return result
