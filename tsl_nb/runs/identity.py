"""A name for a run before it is trained: of its settings, data and code.

Tables and the book's examples find their finished runs by it. The data enter
by content, so files that were moved, copied or touched give the same name.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.checks import videos_of
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.features import Store, file_stamp
from tsl_nb.data.files import read_json, write_json
from tsl_nb.data.folds import in_fold
from tsl_nb.data.joined import kinds_of
from tsl_nb.data.sentence_checks import load_files
from tsl_nb.data.sentences import SentenceFiles
from tsl_nb.data.syntax import LOADED, PLUMBING, Library, code_digest
from tsl_nb.data.workspace import progress
from tsl_nb.runs.folders import open_run, read_description
from tsl_nb.runs.preparing import (
    checked_dataset,
    glove_of,
    settle,
    splits_stamp,
)
from tsl_nb.runs.resuming import PLACES
from tsl_nb.runs.settings import configure
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.runs.starting import stamp_of_start
from tsl_nb.training.recipes import Values


def is_finished(folder: Path) -> bool:
    """Whether a folder holds a finished run, with every file whole."""
    with suppress(InputError, OSError):
        return open_run(folder).finished
    return False


def is_described(folder: Path) -> bool:
    """Whether a folder says which run it holds. If so, `train` can mend it."""
    with suppress(InputError, OSError):
        return bool(read_description(folder))
    return False


def remembered(source: object, stamp: str, work: Callable[[], str]) -> str:
    """A hash of `source`, worked out again only when its `stamp` changes."""
    with cache_slot(f"hash{digest(source)}", stamp) as entry:
        with suppress(InputError):
            return read_json(entry.with_suffix(".json"))
        write_json(entry.with_suffix(".json"), found := work())
        return found


def features_hash(store: Store, keys: list[str]) -> str:
    """A name for these videos' features, as training reads them."""

    def read_all() -> str:
        total = hashlib.sha256()
        for key in progress(keys, "reading features", len(keys)):
            features = np.ascontiguousarray(store.read(key))
            total.update(repr((key, features.shape)).encode())
            total.update(features.data)
        return total.hexdigest()

    stamp = digest(store.stamp(keys), code_digest(*kinds_of(store)))
    return remembered((store.identity, store.extractor, keys), stamp, read_all)


def file_hash(path: Path) -> str:
    """A name for a file's bytes."""

    def read_all() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return remembered(path.resolve(), digest(file_stamp(path)), read_all)


@dataclass(frozen=True)
class Identity:
    """What decides a run, besides its seed."""

    name: str  # of all of it
    code: str
    data: str  # of the features, the labels and the word vectors
    splits: dict[str, str]  # of each split's sentences and spans


class Identifier:
    """Works out identities, and opens each data set once."""

    def __init__(self, library: Library = LOADED) -> None:
        self.library = library
        self.open = cache(self._open)

    def _open(
        self, name: str, features: str | None, fps: float | None
    ) -> tuple[Dataset, str, dict[str, str]]:
        dataset = checked_dataset(name, features, fps)
        if built_in(name) == "shapes":  # to film it all would take too long
            generator = self.library.find(type(dataset.store))
            content = self.library.stamp(filter(None, [generator]), PLUMBING)
        else:
            content = features_hash(dataset.store, sorted(videos_of(dataset)))
        splits = {
            split: digest(
                sorted((r.key, r.sentence, r.spans) for r in records)
            )
            for split, records in dataset.splits.items()
        }
        return dataset, digest(splits_stamp(dataset), content), splits

    def __call__(self, settings: Values) -> Identity:
        asked = configure(settings)
        dataset, content, splits = self.open(
            asked.dataset, asked.features, asked.fps
        )
        if asked.folds:  # a recipe follows the size of what is trained on
            dataset = in_fold(dataset, asked.fold, asked.folds)
        config, _, text = settle(settings, dataset)
        glove = None if text else glove_of(dataset, config)
        if isinstance(text, SentenceFiles):
            load_files(text, dataset)
        words = text.stamp if text else glove and file_hash(glove)
        data = digest(content, words, *stamp_of_start(config))
        code = code_stamp(config, self.library)
        final = sorted(config.model_dump(exclude={*PLACES, "seed"}).items())
        name = f"{config.model}-{digest(final, data, code)[:12]}"
        return Identity(name, code, data, splits)
