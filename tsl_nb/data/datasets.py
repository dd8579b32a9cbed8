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
from tsl_nb.data.features import (
    HDF5,
    KINDS,
    Store,
    feature_files,
    kind_of,
    open_store,
)
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.shapes import ShapesStore, shapes_splits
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

    def may_share(self, *splits: str) -> bool:
        """Whether these splits describe the same videos by design."""
        by_design = self.benchmark is not None and self.benchmark.shared_videos
        return by_design and "train" not in splits


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order; nothing if there is no such folder."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(p for p in found if not p.name.startswith((".", "_", "~$")))


def is_store(path: Path) -> bool:
    """Whether a path is an HDF5 file, or a folder that holds features."""
    if path.is_dir():
        return any(feature_files(path))
    return path.suffix.lower() in HDF5


def feature_sources(folder: Path) -> list[Path]:
    """The stores in a folder, and those such as `features/c3d` one level down."""
    sources = []
    for path in filter(is_store, entries(folder)):
        inner = [p for p in entries(path) if p.suffix.lower() != ".json"]
        are_sets = 0 < len(inner) < 10 and all(
            kind_of(p.name) and is_store(p) for p in inner
        )
        sources += inner if are_sets else [path]
    return sources


def mentions(name: str, wish: str) -> bool:
    """Whether a source's name holds `wish`; `vggish` does not hold `vgg`."""
    return kind_of(name) == wish if wish in KINDS else wish in name.lower()


def features_path(choice: str | None, sources: list[Path]) -> Path | None:
    """The path that a `features` setting means, if it is not a part of a name."""
    if not choice or choice.lower() in KINDS:
        return None
    if not (path := Path(choice).expanduser()).exists():
        return None
    for source in sources:
        if source.name == choice and not source.samefile(path):
            raise InputError(
                f"features {choice!r} could be ./{choice} or {source}. Write "
                "the one that you mean"
            )
    return path


def choose_features(
    sources: list[Path], choice: str | None, preferred: tuple[str, ...] = ()
) -> Store:
    """The source that `choice` names; else the only one, or a preferred one."""
    if path := features_path(choice, sources):
        return open_store(path)
    kind = choice.lower() if choice and choice.lower() in KINDS else ""
    for wish in [choice.lower()] if choice else ["", *preferred]:
        exact = [p for p in sources if wish == p.name.lower()]
        some = exact or [p for p in sources if mentions(p.name, wish)]
        if len(some) == 1:
            return open_store(some[0], kind)
    if kind and len(sources) == 1:  # the kind may be named inside the file
        store = open_store(sources[0], kind)
        if store.extractor.get("name") == kind:
            return store
    problem = (
        f"features {choice!r} does not name one" if choice else "pick one"
    )
    raise InputError(
        f"Features found: {', '.join(map(str, sources)) or 'none'}; {problem}. "
        "Set features to a part of its name, or to a path"
    )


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
    for split in SPLIT_NAMES:
        match split_files(folder, split):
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
    if usual and not features:
        sources = usual
    store = choose_features(sources, features, ("features",) if usual else ())
    dataset = Dataset(
        read_splits(files, store, fps), store, find_glove(folder)
    )
    dataset.findings.add("read", f"data set: the folder {folder}")
    return dataset


def homes_of(benchmark: Benchmark) -> list[Path]:
    """The folders under data/ that may hold a benchmark's files."""
    folders = entries(workspace().data)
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


def open_benchmark(
    name: str, features: str | None, fps: float | None
) -> Dataset:
    """A named data set. One message lists all the files that it lacks."""
    benchmark = BENCHMARKS[name]
    data = workspace().data
    homes = homes_of(benchmark)
    files = [
        p for h in homes for f in (h, h / "annotations") for p in entries(f)
    ]
    found, missing = {}, []
    for role, (names, origin) in benchmark.files.items():
        if path := find_file(names, files):
            found[role] = path
        elif role != "test_iid" and not (
            role.startswith("durations")  # which JSON Lines files have already
            and any(path.suffix == ".jsonl" for path in found.values())
        ):
            missing.append(f"{names[0]} ({origin})")
    sources = [source for home in homes for source in feature_sources(home)]
    if not (sources or features_path(features, sources)):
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
    dataset = Dataset(splits, store, glove, benchmark=benchmark)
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
    return replace(opened, in_seconds=fps == 1)
