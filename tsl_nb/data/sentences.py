"""Sentences whose features were made beforehand, a file for each.

Moment-DETR and its successors never run a text encoder. They read `qid7.npz` or
`7.npz`, which holds a vector for each token. Here such a file becomes what a
frozen encoder gives: a unit row for the whole sentence, and one for each token.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import RowNumber
from tsl_nb.data.cache import cache_slot, digest, hold
from tsl_nb.data.features import (
    MAX_WIDTH,
    as_features,
    file_stamp,
    files_below,
    reading,
)
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.impossible import refuse_impossible_features
from tsl_nb.data.labels import Record
from tsl_nb.data.syntax import code_digest
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array

SENTENCE_SUFFIXES = (".npz", ".npy", ".pt")
MAX_TOKENS = 1024
WHOLE, MASK = "pooler_output", "attention_mask"
TOKENS = ("last_hidden_state", "token", "tokens", "features", WHOLE)


def as_rows(array: Any, place: str) -> Array:
    """(token, width), also from a single vector."""
    is_vector = getattr(array, "ndim", 0) == 1
    rows = as_features(array[None] if is_vector else array, place)
    if len(rows) > MAX_TOKENS:
        raise InputError(
            f"{place}: shape {rows.shape} is past the limit of {MAX_TOKENS:,} tokens"
        )
    refuse_impossible_features(rows, place)
    return rows


def tokens_in(saved: Any, place: str) -> Array:
    """The vectors of a sentence's tokens without padding, from an array or named ones."""
    arrays = saved if isinstance(saved, Mapping) else {"tokens": saved}
    names = [name for name in TOKENS if name in arrays] or list(arrays)
    if len(names) != 1 and not set(names) & set(TOKENS):
        raise InputError(
            f"{place}: which of {names[:6]} are the tokens? Name them {TOKENS[0]}"
        )
    tokens = as_rows(arrays[names[0]], place)
    real = tokens.any(axis=1)
    if MASK in arrays and names[0] != WHOLE:
        real &= np.asarray(arrays[MASK]).reshape(len(tokens)) > 0
    if not real.any():
        raise InputError(f"{place}: its {MASK} leaves no token")
    return tokens[real]


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)


@dataclass
class SentenceFiles:
    """A folder with a file for each qid. A qid is never joined to a path."""

    folder: Path
    max_words: int | None = None  # cut sentences at this many tokens
    pooled: bool = False  # the first row is the file's own, and not the mean
    width: int | None = None  # that every file must have
    # Training's sentences by qid, and a name for them; see `remember`.
    memory: dict[str, Array] = field(default_factory=dict, init=False)
    stamp: str = field(default="", init=False)

    @property
    def label(self) -> str:
        return self.folder.name

    @property
    def identity(self) -> dict[str, Any]:
        """What a run stores of its text encoder."""
        name = str(self.folder.absolute())
        return {"name": name, "files": True, "pooled": self.pooled}

    @property
    def shared_width(self) -> int | None:
        return self.width

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The files by qid; there should be one for each."""
        found: dict[str, list[str]] = {}
        for file in files_below(self.folder, SENTENCE_SUFFIXES):
            name = file.as_posix()
            qid = bare(name.rpartition(".")[0])
            found.setdefault(qid, []).append(name)
        return found

    def __contains__(self, record: Record) -> bool:
        return qid_of(record) in self.names

    def path_of(self, record: Record) -> Path:
        """The file of a record's sentence."""
        match self.names.get(qid_of(record) or "", []):
            case [name]:
                return self.folder / name
            case [first, second, *_]:
                raise InputError(
                    f"{self.folder}: {first} and {second} are both qid "
                    f"{record.qid}. Keep one"
                )
        if qid_of(record) is None:
            why = f"has no qid, by which the files in {self.folder} are named"
        else:
            why = f"{self.folder} has no file for qid {record.qid}"
        raise InputError(f"{record.place}: {why}")

    def check_record(self, record: Record) -> None:
        """Stop unless a record has a sound file."""
        self.vectors(record)

    def vectors(self, record: Record) -> Array:
        """A record's rows, from memory or from its file."""
        known = self.memory.get(qid_of(record) or "")
        return self.read(self.path_of(record)) if known is None else known

    def read(self, given: Any, place: str = "") -> Array:
        """A sentence's rows in half precision, from a file or from its contents."""
        is_file = isinstance(given, str | Path)
        with reading(place := str(given) if is_file else place):
            if not is_file:
                return self.rows_of(given, place)
            if place.lower().endswith(".pt"):
                import torch  # only here: `tsl check` need not wait for it

                saved = torch.load(given, "cpu", weights_only=True)
            else:
                saved = np.load(given, "r", allow_pickle=False)
            if not isinstance(saved, np.lib.npyio.NpzFile):
                return self.rows_of(saved, place)
            with saved:
                items = saved.zip.infolist() if saved.zip else []
                if (
                    sum(item.file_size for item in items)
                    > 8 * MAX_TOKENS * MAX_WIDTH
                ):
                    raise InputError(f"{place}: is too large for one sentence")
                return self.rows_of(saved, place)

    def rows_of(self, saved: Any, place: str) -> Array:
        tokens = unit(tokens_in(saved, place)[: self.max_words])
        if tokens.shape[1] != (self.width or tokens.shape[1]):
            raise InputError(
                f"{place}: is {tokens.shape[1]} wide, but the training "
                f"sentences' features are {self.width} wide"
            )
        if not self.pooled:
            whole = tokens.mean(axis=0, keepdims=True)
        elif isinstance(saved, Mapping) and WHOLE in saved:
            whole = as_rows(saved[WHOLE], place).reshape(1, tokens.shape[1])
        else:
            raise InputError(
                f"{place}: has no {WHOLE}, as the training sentences' files do"
            )
        return np.concatenate([unit(whole), tokens]).astype(np.float16)

    def remember(self, records: list[Record]) -> None:
        """Copy these sentences into one file of the cache, and map it into memory."""
        paths = {str(qid_of(r)): self.path_of(r) for r in records}
        paths = dict(sorted(paths.items()))
        slot = digest(self.folder.resolve(), self.max_words, self.pooled)
        stamps = [(qid, file_stamp(path)) for qid, path in paths.items()]
        stamp = digest(code_digest(SentenceFiles), self.width, stamps)
        with cache_slot(f"sentences{slot}", stamp) as entry:
            with suppress(OSError, ValueError, KeyError, InputError):
                self.open_entry(entry, list(paths))
                return
            counts, total = [], hashlib.sha256()
            with atomic(entry.with_suffix(".f16")) as file:
                for path in progress(
                    paths.values(), "reading sentences", len(paths)
                ):
                    rows = self.read(path)
                    counts.append(len(rows))
                    total.update(rows.data)
                    file.write(rows.data)
            notes = {"counts": counts, "stamp": digest(total.digest(), counts)}
            write_json(entry.with_suffix(".json"), notes)
            self.open_entry(entry, list(paths))

    def open_entry(self, entry: Path, qids: list[str]) -> None:
        notes = read_json(entry.with_suffix(".json"))
        ends = np.cumsum(notes["counts"])
        # Copy on write, since torch objects to memory that is read-only.
        values = np.memmap(entry.with_suffix(".f16"), np.float16, "c")
        table = np.asarray(values).reshape(ends[-1], self.width or -1)
        self.memory = dict(zip(qids, np.split(table, ends[:-1]), strict=True))
        self.stamp = notes["stamp"]
        hold(entry, values)


def bare(qid: str) -> str:
    """`7` for `qid7`, and for the `7.0` that pandas may write."""
    return re.sub(r"^(\d+)\.0$", r"\1", qid.removeprefix("qid"))


def qid_of(record: Record) -> str | None:
    """The name of a record's file. A row number is none: sorting changes it."""
    if isinstance(record.qid, RowNumber):
        return None
    return bare(str(record.qid))
