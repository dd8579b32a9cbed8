"""From a `dataset` setting to splits, features and word vectors.

This module only finds things; `checks` looks inside them. Where a name could
mean two things, it stops and says how to write each.
"""

import filecmp
from dataclasses import dataclass, field, replace
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import (
    READERS,
    read_annotations,
    refuse_mixed_units,
)
from tsl_nb.data.benchmarks import BENCHMARKS, GLOVE, Benchmark, built_in
from tsl_nb.data.features import KINDS, Store
from tsl_nb.data.joined import exists, parts_of
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.shapes import ShapesStore, shapes_splits
from tsl_nb.data.sources import (
    choose_features,
    entries,
    feature_sources,
    sentence_folders,
    sets_in,
)
from tsl_nb.data.workspace import workspace


@dataclass(frozen=True)
class Dataset:
    """Records by split, their features, and a GloVe file if there is one."""

    splits: dict[str, list[Record]]
    store: Store
    glove: Path | None = None
    findings: Findings = field(default_factory=Findings)
    benchmark: Benchmark | None = None  # only if it was asked for by name
    in_seconds: bool = False  # the user has said so, with fps 1
    rates: dict[str, float] = field(
        default_factory=dict
    )  # see `check_features`
    sentence_folders: list[Path] = field(default_factory=list)
    # Every record of every file, whatever becomes of the splits.
    as_read: list[Record] = field(default_factory=list)

    def may_share(self, *splits: str) -> bool:
        """Whether these splits describe the same videos by design."""
        by_design = self.benchmark is not None and self.benchmark.shared_videos
        return by_design and "train" not in splits


SPLIT_NAMES = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}


def find_glove(*folders: Path) -> Path | None:
    """The first GloVe file in these folders; of several, the largest."""
    for folder in folders:
        files = [
            path
            for path in entries(folder)
            if path.name.lower().startswith("glove")
            and path.suffix.lower() == ".txt"
        ]
        if files:
            return max(files, key=lambda path: path.stat().st_size)
    return None


def split_files(folder: Path, split: str) -> list[Path]:
    """The annotation files in a folder that are named for a split."""
    return [
        path
        for path in entries(folder)
        if path.suffix.lower() in READERS
        and path.stem.lower() in SPLIT_NAMES[split]
    ]


def released_files(folder: Path, split: str) -> list[Path]:
    """The files that are named for a split as Moment-DETR and its successors do."""
    places = [folder / name for name in ("", "data", "metadata")]
    files = [path for place in places for path in entries(place)]
    for ending in ("_release", "_tvr_format", ""):
        name = f"_{split}{ending}.jsonl"
        if found := [p for p in files if p.name.lower().endswith(name)]:
            return found
    return []


def read_splits(
    files: dict[str, Path], store: Store, fps: float | None
) -> dict[str, list[Record]]:
    """Each split's records, with the durations that only the store knows."""
    splits = {}
    for split, path in files.items():
        splits[split] = store.with_durations(read_annotations(path, fps))
        refuse_mixed_units(splits[split])
    return splits


def open_folder(
    folder: Path, features: str | None, fps: float | None
) -> Dataset:
    """A data set folder. Its name picks nothing."""
    files = {}
    find = split_files if split_files(folder, "train") else released_files
    for split in SPLIT_NAMES:
        match find(folder, split):
            case [path]:
                files[split] = path
            case [first, second, *_]:
                raise InputError(
                    f"{first} and {second} are both {split}. Keep one"
                )
    if "train" not in files:
        raise InputError(
            f"{folder}: has no training annotations. Name them train, with one "
            f"of the extensions {', '.join(READERS)}"
        )
    sources = feature_sources(folder)
    if not (sources or features):
        raise InputError(f"{folder}: has no features/ folder and no HDF5 file")
    usual = [path for path in sources if path.stem.lower() == "features"]
    store = choose_features(
        usual if usual and not features else sources,
        features,
        ("features",) if usual else (),
    )
    dataset = Dataset(
        read_splits(files, store, fps),
        store,
        find_glove(folder),
        sentence_folders=sentence_folders(sources, store),
    )
    dataset.findings.add("read", f"data set: the folder {folder}")
    return dataset


def homes_of(benchmark: Benchmark, parent: Path | None = None) -> list[Path]:
    """The folders under data/, or `parent`, that may hold a benchmark's files."""
    folders = entries(parent or workspace().data)
    return [
        path
        for alias in benchmark.folders
        for path in folders
        if path.name.lower() == alias
    ]


def find_file(names: tuple[str, ...], files: list[Path]) -> Path | None:
    """The file with the first of these names. Two of that name must agree."""
    for name in names:
        if found := [p for p in files if p.name.lower() == name.lower()]:
            for other in found[1:]:
                if not filecmp.cmp(found[0], other, shallow=False):
                    raise InputError(
                        f"{found[0]} and {other} differ. Keep one"
                    )
            return found[0]
    return None


def benchmark_sources(benchmark: Benchmark) -> list[Path]:
    """Its features under data/; else under features/, as other projects keep them."""
    shelf = workspace().data.parent / "features"
    for homes in (homes_of(benchmark), homes_of(benchmark, shelf)):
        if found := [s for home in homes for s in feature_sources(home)]:
            return found
    return sets_in(shelf) if benchmark.at_top else []


def open_benchmark(
    name: str, features: str | None, fps: float | None
) -> Dataset:
    """A named data set. One message lists all the files that it lacks."""
    benchmark = BENCHMARKS[name]
    data = workspace().data
    homes = homes_of(benchmark)
    places = [h / n for h in homes for n in ("", "annotations", "metadata")]
    files = [p for f in places + [data] * benchmark.at_top for p in entries(f)]
    found, missing = {}, []
    for role, (names, origin) in benchmark.files.items():
        if path := find_file(names, files):
            found[role] = path
        elif role not in benchmark.optional and not (
            role.startswith("durations")  # which JSON Lines files have already
            and any(path.suffix == ".jsonl" for path in found.values())
        ):
            missing.append(f"{names[0]} ({origin})")
    sources = benchmark_sources(benchmark)
    if not (
        sources or any(map(exists, filter(None, parts_of(features or ""))))
    ):
        missing.append(f"features ({benchmark.features})")
    if missing:
        own = [home for home in homes if split_files(home, "train")]
        hint = f". For a data set of your own, write {own[0]}" if own else ""
        raise InputError(
            f"{name}: put these in {data / name}: {'; '.join(missing)}. "
            f"Optional, in {data}: {GLOVE}{hint}"
        )
    found = {r: p for r, p in found.items() if not r.startswith("durations")}
    store = choose_features(sources, features, KINDS)
    splits = read_splits(found, store, fps or benchmark.fps)
    glove = find_glove(*homes, data)
    dataset = Dataset(
        splits,
        store,
        glove,
        benchmark=benchmark,
        sentence_folders=sentence_folders(sources, store),
    )
    used = ", ".join(map(str, found.values()))
    dataset.findings.add(
        "read", f"data set: the benchmark {name}, from {used}"
    )
    return dataset


def open_shapes(features: str | None, fps: float | None) -> Dataset:
    """The generated videos."""
    if features or fps:
        raise InputError(
            "shapes has its own features and times: leave features and fps out"
        )
    splits = shapes_splits()
    dataset = Dataset(splits, ShapesStore(splits))
    dataset.findings.add("read", "data set: the built-in shapes")
    return dataset


def as_path(folder: Path) -> str:
    """A folder, written so that it cannot be taken for a name."""
    return str(folder) if len(folder.parts) > 1 else f"./{folder}"


def refuse_namesake(written: str, name: str) -> None:
    """Stop if a bare built-in name could also mean a folder of the user's."""
    homes = homes_of(BENCHMARKS[name]) if name in BENCHMARKS else []
    for folder in (Path(written), workspace().data / written):
        if split_files(folder, "train") and not any(
            map(folder.samefile, homes)
        ):
            raise InputError(
                f"dataset {written!r} is built in, and is also a folder here. "
                f"Write {as_path(folder)} for the folder, or builtin:{name} "
                "for ours"
            )


def find_folder(dataset: str | Path) -> Path:
    """The folder at a path, or else of that name under data/."""
    folders = [Path(dataset).expanduser()]
    if not str(dataset).startswith("."):
        folders.append(workspace().data / dataset)
    folders = [folder for folder in folders if folder.is_dir()]
    if not folders:
        raise InputError(
            f"dataset {str(dataset)!r} is not a folder, nor one of shapes, "
            f"{', '.join(BENCHMARKS)}"
        )
    first, *others = [
        f for f in folders if split_files(f, "train")
    ] or folders[:1]
    if isinstance(dataset, str) and not all(map(first.samefile, others)):
        raise InputError(
            f"dataset {dataset!r} could be ./{first} or {others[0]}. Write the "
            "one that you mean"
        )
    return first


def open_dataset(
    dataset: str | Path, features: str | None = None, fps: float | None = None
) -> Dataset:
    """A data set by name or by folder, as read: nothing is repaired yet."""
    if isinstance(dataset, Path) or not (name := built_in(dataset)):
        opened = open_folder(find_folder(dataset), features, fps)
    else:
        refuse_namesake(dataset, name)
        if name == "shapes":
            return open_shapes(features, fps)
        opened = open_benchmark(name, features, fps)
    as_read = [r for records in opened.splits.values() for r in records]
    return replace(opened, in_seconds=fps == 1, as_read=as_read)
