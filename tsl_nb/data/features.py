"""Features in any layout, as float32 (time, width), and stores of them by video.

A pickle can run any code when it is loaded, and both NumPy's and PyTorch's
formats can hold one. We load none: `.npy` and `.npz` without objects, and `.pt`
as weights only.
"""

import math
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.files import read_json
from tsl_nb.data.labels import Record
from tsl_nb.data.model_names import from_file
from tsl_nb.task.spans import Array

MAX_WIDTH = 16_384
MAX_VALUES = 2**29  # in one video: nine hours of 4096 features at 4 a second


def check_shape(shape: tuple[int, ...], place: str) -> tuple[int, int]:
    """The (time, width) that an array of this shape holds.

    It is checked before any value is read, so that an absurd file is refused at
    once. Spare axes of length 1, as in LGI's files, are dropped.
    """
    if 0 in shape:
        raise InputError(f"{place}: is empty, with shape {shape}")
    axes = shape if len(shape) <= 2 else tuple(n for n in shape if n > 1)
    if len(shape) > 2 and len(axes) == 1:
        axes = (1, *axes)
    if len(axes) != 2:
        raise InputError(f"{place}: has shape {shape}, not (time, width)")
    if axes[1] > MAX_WIDTH or math.prod(axes) > MAX_VALUES:
        raise InputError(
            f"{place}: shape {shape} is past the limit of {MAX_WIDTH:,} wide "
            f"and {MAX_VALUES:,} values. Is it (time, width)?"
        )
    return axes[0], axes[1]


def as_features(array: Any, place: str) -> Array:
    """An array, tensor or HDF5 data set as finite float32 (time, width).

    The result is in C order, however the source was laid out, so that sums over
    it round alike and its bytes can be written as they are.
    """
    if not hasattr(array, "shape"):
        raise InputError(f"{place}: is a {type(array).__name__}, not an array")
    shape = check_shape(tuple(array.shape), place)
    if hasattr(array, "detach"):
        tensor = array.detach().cpu().to_dense()
        is_float = tensor.is_floating_point()  # NumPy has no bfloat16
        array = (tensor.float() if is_float else tensor).numpy(force=True)
    array = np.asarray(array)
    if array.dtype.kind not in "fiub":
        raise InputError(f"{place}: holds {array.dtype}, not numbers")
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(array, np.float32).reshape(shape)
    if not (finite := np.isfinite(features).all(axis=1)).all():
        raise InputError(f"{place}: NaN or infinity in row {finite.argmin()}")
    return features


HDF5 = (".h5", ".hdf5")
FEATURE_SUFFIXES = (".npy", ".npz", ".pt", *HDF5)


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its own kinds
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        if re.search("pickle|objects|weights.only", str(error), re.IGNORECASE):
            cause = (
                "it is damaged or holds Python objects, which could run code"
            )
        raise InputError(f"{place}: cannot be read: {cause}") from None


def choose_array(names: Iterable[str], place: str, kind: str = "") -> str:
    """Among named arrays, the only one, or the only one that is features."""
    names = list(names)
    for pattern in ("", kind, "^features?$", "feat"):
        if len(some := [n for n in names if re.search(pattern, n)]) == 1:
            return some[0]
    raise InputError(
        f"{place}: which of {names[:6]} are the features? Set features to c3d, i3d or vgg"
    )


def read_node(group: Any, name: str, place: str, kind: str = "") -> Array:
    """Features from an HDF5 data set, or from a group that holds one."""
    if isinstance(group.get(name, getlink=True), h5py.HardLink):
        node = group[name]
        if isinstance(node, h5py.Group):
            return read_node(node, choose_array(node, place, kind), place)
        if not (node.external or node.is_virtual):
            return as_features(node, place)
    raise InputError(f"{place}: is a link to data elsewhere; we follow none")


def read_npz(path: Path) -> Array:
    """Features from a NumPy archive, checking their size before unpacking."""
    with zipfile.ZipFile(path) as archive:
        sizes = {
            Path(i.filename).stem: i.file_size for i in archive.infolist()
        }
    name = choose_array(sizes, str(path))
    if sizes[name] > 8 * MAX_VALUES:
        raise InputError(f"{path}: is past the limit of {MAX_VALUES:,} values")
    with np.load(path, allow_pickle=False) as arrays:
        return as_features(arrays[name], str(path))


def read_feature_file(path: Path) -> Array:
    """The features of one video, from a file of its own."""
    place, suffix = str(path), path.suffix.lower()
    if suffix not in FEATURE_SUFFIXES:
        raise InputError(
            f"{path}: features must be {', '.join(FEATURE_SUFFIXES)}"
        )
    with reading(place):
        if suffix == ".npy":
            return as_features(np.load(path, "r", allow_pickle=False), place)
        if suffix == ".npz":
            return read_npz(path)
        if suffix == ".pt":
            import torch  # only here: checking other layouts need not wait for it

            saved = torch.load(path, map_location="cpu", weights_only=True)
            if isinstance(saved, dict):
                saved = saved[choose_array(saved, place)]
            return as_features(saved, place)
        with h5py.File(path, "r") as file:
            return read_node(file, choose_array(file, place), place)


KINDS = ("c3d", "i3d", "vgg")


def kind_of(name: str) -> str | None:
    """The well-known extractor that is a word of a name, if exactly one is."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    kinds = [k for k in KINDS if re.search(f"(?<![a-z]){k}(?![a-z])", words)]
    return kinds[0] if len(kinds) == 1 else None


def file_stamp(path: Path) -> str:
    """Text that changes whenever the file does."""
    info = path.stat()
    return f"{path.name} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


class Store(ABC):
    """The features of many videos, by `video_key`.

    A store lists what exists and looks ids up in that list. An id is never
    joined to a path, so `../../secret` is just a video with no features.
    """

    def __init__(self, source: str, names: Iterable[tuple[str, str]]) -> None:
        self.source = source  # for messages
        self.identity = source  # for the cache; the same from any folder
        self.extractor: dict[str, Any] = {}  # empty if unknown
        self.names: dict[str, str] = {}
        for video, name in names:
            if (
                other := self.names.setdefault(video_key(video), name)
            ) != name:
                raise InputError(
                    f"{source}: {other} and {name} are the same video. Keep one"
                )

    def __contains__(self, key: str) -> bool:
        return key in self.names

    def place(self, key: str) -> str:
        """Where a video's features are, for messages."""
        return f"{self.source}, video {self.names[key]}"

    def duration(self, key: str) -> float | None:
        """A video's length in seconds, if the store knows it."""
        return None

    def with_durations(self, records: list[Record]) -> list[Record]:
        """The records, with the durations that they lack and the store has."""
        lacking = {r.key for r in records if not r.duration and r.key in self}
        known = {key: self.duration(key) for key in lacking}
        return [
            replace(r, duration=known[r.key]) if r.key in known else r
            for r in records
        ]

    @abstractmethod
    def read(self, key: str) -> Array:
        """A video's features, as (time, width)."""

    @abstractmethod
    def stamp(self, keys: list[str]) -> str:
        """Text that changes whenever these videos' features do."""


def files_below(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """The files of some kinds in and below a folder, relative to it."""
    for parent, folders, files in folder.walk():
        folders[:] = sorted(name for name in folders if name[0] != ".")
        below = parent.relative_to(folder)
        for name in sorted(files):
            if name.lower().endswith(suffixes) and name[0] != ".":
                yield below / name


def feature_files(folder: Path) -> Iterator[Path]:
    """The feature files in and below a folder, apart from hidden ones."""
    return files_below(folder, FEATURE_SUFFIXES)


def note_of(features: Path) -> Path:
    """Where `tsl extract` notes the duration of a feature file's video."""
    return features.with_suffix(".video.json")


def extractor_of(folder: Path) -> dict[str, Any]:
    """What is known of the extractor of the features in a folder.

    Features of equal width can come from different networks, and a model fed
    the wrong ones answers nonsense. A guess from the folder's name serves only
    to refuse that; it picks no setting.
    """
    if not (note := folder / "extractor.json").exists():
        kind = kind_of(folder.resolve().name)
        return {"name": kind} if kind else {}
    extractor = read_json(note)
    if not (
        isinstance(extractor, dict)
        and isinstance(extractor.get("name"), str)
        and isinstance(extractor.get("preprocessing", {}), dict)
    ):
        raise InputError(f'{note}: expected an object with a "name"')
    return from_file(extractor, folder)


def refuse_other_extractor(
    found: dict[str, Any], expected: dict[str, Any], place: str, whose: str
) -> None:
    """Stop if two descriptions of an extractor contradict each other."""
    if "parts" in found.keys() & expected.keys():
        refuse_other_parts(found["parts"], expected["parts"], place, whose)
        return
    # A model that has a fingerprint may be moved, and is still the same.
    identity = (
        "fingerprint"
        if "fingerprint" in found.keys() & expected.keys()
        else "name"
    )
    labels = {"name", "folder", "preprocessing"}
    a, b = (d.get("preprocessing", {}) | d for d in (found, expected))
    for key in [identity, *sorted(a.keys() - labels)]:
        if key in a and key in b and a[key] != b[key]:
            raise InputError(
                f"{place}: is of another extractor: its {key} is {a[key]!r}, "
                f"but {whose} with {b[key]!r}"
            )


def refuse_other_parts(
    found: Any, expected: Any, place: str, whose: str
) -> None:
    """Stop unless joined features have the same parts, in the same order."""
    moved = any(
        a["width"] != b["width"]
        or a.get("folder") in {e["folder"] for e in expected} - {b["folder"]}
        for a, b in zip(found, expected)
    )
    if moved or len(found) != len(expected):
        each = (f"{e['folder']} ({e['width']} wide)" for e in expected)
        raise InputError(
            f"{place}: {whose} with {' + '.join(each)}, in that order"
        )
    for a, b in zip(found, expected):
        refuse_other_extractor(a, b, place, whose)


class FolderStore(Store):
    """A folder with a file for each video."""

    def __init__(self, folder: Path) -> None:
        files = [file.as_posix() for file in feature_files(folder)]
        super().__init__(
            str(folder), ((f.rpartition(".")[0], f) for f in files)
        )
        self.folder = folder
        self.identity = str(folder.resolve())
        self.extractor = extractor_of(folder)

    def place(self, key: str) -> str:
        return str(self.folder / self.names[key])

    def read(self, key: str) -> Array:
        return read_feature_file(self.folder / self.names[key])

    def duration(self, key: str) -> float | None:
        if not (note := note_of(self.folder / self.names[key])).exists():
            return None
        with reading(str(note)):
            return float(read_json(note)["duration"])

    def stamp(self, keys: list[str]) -> str:
        return "\n".join(file_stamp(self.folder / self.names[k]) for k in keys)


class Hdf5Store(Store):
    """One HDF5 file. `kind` picks where a video has several arrays."""

    def __init__(self, path: Path, kind: str = "") -> None:
        self.path, self.kind = path, kind
        with reading(str(path)), h5py.File(path, "r") as file:
            super().__init__(str(path), ((name, name) for name in file))
            first = next(iter(file.values()), None)
            inner = list(first) if isinstance(first, h5py.Group) else []
        self.identity = str(path.resolve())
        chosen = choose_array(inner, str(path), kind) if inner else ""
        if known := kind_of(chosen) or kind_of(path.name):
            self.extractor = {"name": known}

    def read(self, key: str) -> Array:
        place = self.place(key)
        with reading(place), h5py.File(self.path, "r") as file:
            return read_node(file, self.names[key], place, self.kind)

    def stamp(self, keys: list[str]) -> str:
        return f"{self.kind} {file_stamp(self.path)}"


def open_store(path: str | Path, kind: str = "") -> Store:
    """The store at `path`: a folder of files, or one HDF5 file."""
    path = Path(path).expanduser()
    if path.is_dir():
        return FolderStore(path)
    if path.is_file() and path.suffix.lower() in HDF5:
        return Hdf5Store(path, kind)
    raise InputError(
        f"{path}: is neither a folder of features nor an HDF5 file"
    )
