from dataclasses import dataclass, field
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import READERS, read_annotations
from tsl_nb.data.benchmarks import BENCHMARKS, GLOVE, Benchmark
from tsl_nb.data.features import HDF5, KINDS, Store, feature_files, open_store
from tsl_nb.data.records import Findings
from tsl_nb.data.shapes import ShapesStore, shapes_splits
from tsl_nb.data.workspace import workspace
from tsl_nb.task.labels import Record


@dataclass(frozen=True)
class Dataset:
    """Records by split, their features, and a GloVe file if there is one."""

    splits: dict[str, list[Record]]
    store: Store
    glove: Path | None = None
    findings: Findings = field(default_factory=Findings)


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order; nothing if there is no such folder."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in found if path.name[0] not in "._")


def feature_sources(folder: Path) -> list[Path]:
    """The HDF5 files and folders of features that a folder holds."""
    sources = []
    for path in entries(folder):
        if path.is_file() and path.suffix.lower() in HDF5:
            sources.append(path)
        elif path.is_dir() and any(feature_files(path)):
            inner = [p for p in entries(path) if p.suffix.lower() != ".json"]
            sets = all(any(k in p.name.lower() for k in KINDS) for p in inner)
            sources += inner if sets and len(inner) < 10 else [path]
    return sources


def choose_features(
    sources: list[Path], choice: str | None, preferred: tuple[str, ...]
) -> Store:
    """The source that `choice` names; else the only one, or a preferred one."""
    if (
        choice
        and choice.lower() not in KINDS
        and Path(choice).expanduser().exists()
    ):
        return open_store(choice)
    kind = choice.lower() if choice and choice.lower() in KINDS else ""
    for wish in [choice.lower()] if choice else ["", *preferred]:
        exact = [p for p in sources if wish == p.name.lower()]
        some = exact or [p for p in sources if wish in p.name.lower()]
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


def open_folder(
    folder: Path, features: str | None, fps: float | None
) -> Dataset:
    """A data set folder."""
    files = [p for p in entries(folder) if p.suffix.lower() in READERS]
    splits = {}
    for split, names in SPLIT_NAMES.items():
        found = [path for path in files if path.stem.lower() in names]
        if len(found) > 1:
            raise InputError(
                f"{found[0]} and {found[1]} are both {split}. Keep one"
            )
        if found:
            splits[split] = read_annotations(found[0], fps)
    if "train" not in splits:
        raise InputError(
            f"{folder}: has no training annotations. Name them train, with one "
            f"of the extensions {', '.join(READERS)}"
        )
    sources = feature_sources(folder)
    if not (sources or features):
        raise InputError(f"{folder}: has no features/ folder and no HDF5 file")
    store = choose_features(sources, features, ("features",))
    splits = {name: store.with_durations(r) for name, r in splits.items()}
    return Dataset(splits, store, find_glove(folder))


def open_benchmark(
    name: str, benchmark: Benchmark, features: str | None, fps: float | None
) -> Dataset:
    """A named data set, from the workspace's data folder."""
    data = workspace().data
    homes = [
        path
        for alias in benchmark.folders
        for path in entries(data)
        if path.name.lower() == alias
    ]
    files = [
        p for h in homes for f in (h, h / "annotations") for p in entries(f)
    ]
    found, missing = {}, []
    for role, (names, origin) in benchmark.files.items():
        matches = [
            p for n in names for p in files if p.name.lower() == n.lower()
        ]
        if matches:
            found[role] = matches[0]
        elif role != "test_iid" and not (
            role.startswith("durations")  # which JSON Lines files have already
            and any(path.suffix == ".jsonl" for path in found.values())
        ):
            missing.append(f"{names[0]} ({origin})")
    sources = [source for home in homes for source in feature_sources(home)]
    if not (sources or (features and Path(features).exists())):
        missing.append(f"features ({benchmark.features})")
    if missing:
        raise InputError(
            f"{name}: put these in {data / name}: {'; '.join(missing)}. "
            f"Optional, in {data}: {GLOVE}"
        )
    splits = {
        split: read_annotations(path, fps or benchmark.fps)
        for split, path in found.items()
        if not split.startswith("durations")
    }
    store = choose_features(sources, features, KINDS)
    return Dataset(splits, store, find_glove(*homes, data))


def open_dataset(
    dataset: str | Path, features: str | None = None, fps: float | None = None
) -> Dataset:
    """A data set by name or by folder, as read: nothing is repaired yet."""
    name = str(dataset)
    if name.lower() == "shapes":
        if features or fps:
            raise InputError(
                "shapes has its own features and times: leave features and fps out"
            )
        splits = shapes_splits()
        return Dataset(splits, ShapesStore(splits))
    if benchmark := BENCHMARKS.get(name.lower()):
        return open_benchmark(name.lower(), benchmark, features, fps)
    for folder in (Path(name).expanduser(), workspace().data / name):
        if folder.is_dir():
            return open_folder(folder, features, fps)
    raise InputError(
        f"dataset {name!r} is not a folder, nor one of shapes, {', '.join(BENCHMARKS)}"
    )
