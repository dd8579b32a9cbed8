"""Several sets of features as one, side by side.

Moment-DETR and its successors describe each two seconds by SlowFast and by CLIP,
and keep the two in separate folders. The extractors round a video's end
differently, so their rows differ in number by one or two. As in those projects,
the spare rows at the end are dropped. A larger gap means another rate or another
video, and is refused.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.features import Store
from tsl_nb.data.impossible import refuse_impossible_features
from tsl_nb.data.places import unnamed
from tsl_nb.task.spans import Array

SPARE_ROWS = 3
FILLERS = {"feature", "features", "feat", "feats", "vid", "video"}


def parts_of(features: str) -> list[str]:
    """The names or paths in `a+b` or `a,b`. A path that exists may hold either sign."""
    pieces, parts = re.split(r"(\s*[+,]\s*)", features), []
    while pieces:
        ends = range(len(pieces), 1, -2)
        end = next((n for n in ends if exists("".join(pieces[:n]))), 1)
        parts.append("".join(pieces[:end]))
        del pieces[: end + 1]
    return parts


def exists(path: str) -> bool:
    with suppress(OSError, RuntimeError):  # no path can be spelt so
        return Path(path).expanduser().exists()
    return False


def short_name(path: Path) -> str:
    """`clip` for `clip_features` and `vid_clip`; `clip_text` for `CLIP-text`."""
    words = re.findall(r"[^\W_]+", path.name.lower())
    return "_".join(w for w in words if w not in FILLERS) or path.name.lower()


def side_by_side(parts: Sequence[Array], places: Sequence[str]) -> Array:
    """One video's features of several kinds, joined along the width."""
    rows = [len(part) for part in parts]
    if max(rows) - min(rows) > SPARE_ROWS:
        each = (f"{place} has {n:,} rows" for place, n in zip(places, rows))
        raise InputError(
            f"{', but '.join(each)}. Features that are joined may differ by "
            f"{SPARE_ROWS} rows: extract them from one video, at one rate"
        )
    kept = [part[: min(rows)] for part in parts]
    for part, place in zip(kept, places):  # the others would hide a blank one
        refuse_impossible_features(part, place)
    return np.concatenate(kept, axis=1)


def describe_part(
    width: int,
    path: Path | None = None,
    extractor: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """What a run stores of one part, to know it again."""
    known = extractor or {}
    names = ("fingerprint", "fps") if "fingerprint" in known else ("name",)
    part = {"width": width} | {n: known[n] for n in names if n in known}
    if path:
        part["folder"] = short_name(Path(unnamed(path.name, path.absolute())))
    return part


def usual_width(store: Store, keys: list[str]) -> int:
    """The width of most of the first few videos."""
    widths, fault = Counter[int](), None
    for key in islice(keys, 5):
        try:
            widths[store.read(key).shape[1]] += 1
        except InputError as error:
            fault = fault or error
    if fault and not widths:
        raise fault
    return widths.most_common(1)[0][0]


class JoinedStore(Store):
    """The videos that every one of several stores has."""

    def __init__(self, parts: list[Store]) -> None:
        super().__init__(" + ".join(part.source for part in parts), ())
        self.parts = parts
        self.identity = " + ".join(part.identity for part in parts)
        if len({(p.identity, str(p.extractor)) for p in parts}) < len(parts):
            raise InputError(f"{self.source}: names one set of features twice")
        self.names = {
            key: name
            for key, name in parts[0].names.items()
            if all(key in part for part in parts)
        }
        if not self.names:
            raise InputError(f"{self.source}: no video is in all of them")
        self.widths = [usual_width(p, sorted(self.names)) for p in parts]
        described = [
            describe_part(width, Path(part.source), part.extractor)
            for part, width in zip(parts, self.widths)
        ]
        self.extractor = {"parts": described}

    def place(self, key: str) -> str:
        return " + ".join(part.place(key) for part in self.parts)

    def read(self, key: str) -> Array:
        parts = [part.read(key) for part in self.parts]
        places = [part.place(key) for part in self.parts]
        for part, place, width in zip(parts, places, self.widths):
            if part.shape[1] != width:
                raise InputError(
                    f"{place}: has shape {part.shape}, but the files beside "
                    f"it are {width} wide"
                )
        return side_by_side(parts, places)

    def duration(self, key: str) -> float | None:
        return next(filter(None, (p.duration(key) for p in self.parts)), None)

    def stamp(self, keys: list[str]) -> str:
        return "\n".join(part.stamp(keys) for part in self.parts)


def stores_in(store: Store) -> list[Store]:
    """The parts of a store; for most, just itself."""
    return store.parts if isinstance(store, JoinedStore) else [store]


def kinds_of(store: Store) -> list[type[Store]]:
    """The classes whose code reads a store."""
    return list({type(each): None for each in (store, *stores_in(store))})
