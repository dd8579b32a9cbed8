"""Which folders hold features, and which of them a `features` setting means.

A data set may come with several sets for its videos, and with one for its
sentences. Moment-DETR, Lighthouse, UniVTG and CG-DETR name these folders in
three ways, all of which have the same `short_name`.
"""

from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.features import (
    FEATURE_SUFFIXES,
    HDF5,
    KINDS,
    Store,
    feature_files,
    kind_of,
    open_store,
)
from tsl_nb.data.joined import JoinedStore, parts_of, short_name, stores_in

USUAL_PAIR = ("slowfast", "clip")
USUAL_SENTENCES = ("clip_text", "txt_clip")
OF_SENTENCES = {"text", "txt", "query", "queries", "sentence", "sentences"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order; nothing if there is no such folder."""
    found = folder.iterdir() if folder.is_dir() else ()
    shown = (p for p in found if not p.name.startswith((".", "_", "~$")))
    return sorted(shown, key=str)


def is_store(path: Path) -> bool:
    """Whether a path is an HDF5 file, or a folder that holds features."""
    if path.is_dir():
        return any(feature_files(path))
    return path.suffix.lower() in HDF5


def sets_in(folder: Path) -> list[Path]:
    """The sets of features in a folder, if it holds such sets and not videos."""
    inner = [p for p in entries(folder) if p.suffix.lower() != ".json"]
    if len(inner) < 10 and all(kind_of(p.name) and is_store(p) for p in inner):
        return inner
    files = tuple(s for s in FEATURE_SUFFIXES if s not in HDF5)
    has_files = any(p.name.lower().endswith(files) for p in inner)
    if has_files or (folder / "extractor.json").exists():
        return []
    stores = list(filter(is_store, inner))
    usual = {*USUAL_PAIR, *USUAL_SENTENCES} & set(map(short_name, stores))
    return stores if usual else []


def feature_sources(folder: Path) -> list[Path]:
    """The stores in a folder, and those such as `features/c3d` one level down."""
    return [
        source
        for path in entries(folder)
        for source in sets_in(path) or filter(is_store, [path])
    ]


def holds_sentences(path: Path) -> bool:
    """Whether a folder's name, or its files', says that they are of sentences."""
    return path.is_dir() and (
        not OF_SENTENCES.isdisjoint(short_name(path).split("_"))
        or next(feature_files(path), Path()).name.startswith("qid")
    )


def sentences_beside(store: Store, *names: str) -> list[Path]:
    """The folders next to a store's that have a usual name for sentences, or these."""
    parents = {Path(part.source).parent: None for part in stores_in(store)}
    return [
        path
        for parent in parents
        for path in entries(parent)
        if (path.name in names or short_name(path) in USUAL_SENTENCES)
        and path.is_dir()
    ]


def sentence_folders(sources: list[Path], store: Store) -> list[Path]:
    """The folders that may hold a file for each sentence."""
    found = [*filter(holds_sentences, sources), *sentences_beside(store)]
    taken = {part.identity for part in stores_in(store)}
    distinct = {str(path.resolve()): path for path in reversed(found)}
    return sorted(path for real, path in distinct.items() if real not in taken)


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


def matches(sources: list[Path], wish: str) -> list[Path]:
    """The sources with this name; or else those of videos whose name holds it."""
    videos = [p for p in sources if not holds_sentences(p)] or sources
    return (
        [p for p in sources if wish == p.name.lower()]
        or [p for p in videos if wish == short_name(p)]
        or [p for p in videos if mentions(p.name, wish)]
    )


def choose_one(
    sources: list[Path], choice: str | None, preferred: tuple[str, ...] = ()
) -> Store:
    """The source that `choice` names; else the only one, or a preferred one."""
    if path := features_path(choice, sources):
        if sets := sets_in(path):
            return choose_one(sets, None, preferred)
        return open_store(path)
    kind = choice.lower() if choice and choice.lower() in KINDS else ""
    for wish in [choice.lower()] if choice else ["", *preferred]:
        if len(some := matches(sources, wish)) == 1:
            return open_store(some[0], kind)
    if kind and len(sources) == 1:  # the kind may be named inside the file
        store = open_store(sources[0], kind)
        if store.extractor.get("name") == kind:
            return store
    inner = [p / choice for p in sources if choice and (p / choice).is_dir()]
    if len(inner) == 1:  # such as features/flow, beside features/rgb
        return open_store(inner[0])
    pair = [p for name in USUAL_PAIR for p in sources if short_name(p) == name]
    if not choice and tuple(map(short_name, pair)) == USUAL_PAIR:
        return JoinedStore([open_store(path) for path in pair])
    problem = (
        f"features {choice!r} does not name one" if choice else "pick one"
    )
    raise InputError(
        f"Features found: {', '.join(map(str, sources)) or 'none'}; {problem}. "
        "Set features to a part of its name, or to a path; a+b joins two"
    )


def choose_features(
    sources: list[Path], choice: str | None, preferred: tuple[str, ...] = ()
) -> Store:
    """The features that a setting asks for, joined if it names several."""
    parts = parts_of(choice or "")
    if len(parts) < 2 or any(choice == path.name for path in sources):
        return choose_one(sources, choice, preferred)
    if not all(parts):
        raise InputError(f"features {choice!r}: one of the names is empty")
    return JoinedStore([choose_one(sources, part) for part in parts])
