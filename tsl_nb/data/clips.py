"""A data set's features, resampled once into a flat file and mapped into memory.

The operating system reads the parts that a batch touches, so the clips may be
larger than the memory. An entry is named by all that it depends on, the code
that makes it included. Its notes are written after its clips, and it counts only
if both are there and agree in size.
"""

import zlib
from dataclasses import asdict
from pathlib import Path
from typing import IO

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest, hold
from tsl_nb.data.features import Store
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.joined import kinds_of
from tsl_nb.data.survey import Survey, survey
from tsl_nb.data.syntax import code_digest
from tsl_nb.data.windows import Windowing
from tsl_nb.task.spans import Array


def open_entry(
    entry: Path, windows: int, clips: int
) -> tuple[Array, Survey] | None:
    """A finished entry, mapped into memory; nothing if it is not whole."""
    try:
        found = Survey(**read_json(entry.with_suffix(".json")))
        values = np.memmap(entry.with_suffix(".f32"), np.float32, "r")
        shape = windows, clips, max(found.widths.values())
        array = np.asarray(values).reshape(shape)
    except OSError, ValueError, TypeError:
        return None
    hold(entry, values)  # every view of the clips keeps the mapping alive
    return array, found


def write_clips(
    file: IO[bytes],
    store: Store,
    durations: dict[str, float],
    clips: int,
    windowing: Windowing,
) -> Survey:
    """Write every video's windows, surveying the features on the way."""
    checksum = 0

    def write(key: str, features: Array) -> None:
        nonlocal checksum
        windows = windowing.cut(features, durations[key], clips).ravel().data
        checksum = zlib.crc32(windows, checksum)
        file.write(windows)

    found = survey(store, list(durations), write)
    found.checksum = checksum
    return found


def cached_clips(
    store: Store, durations: dict[str, float], clips: int, windowing: Windowing
) -> tuple[Array, Survey]:
    """These videos' windows as (window, clip, width); empty unless all is sound."""
    keys = list(durations)
    counts = [len(windowing.of(seconds)) for seconds in durations.values()]
    cut = [(k, durations[k], windowing) for k, n in zip(keys, counts) if n > 1]

    def current() -> str:
        code = code_digest(cached_clips, *kinds_of(store), Windowing)
        return digest(code, keys, cut, store.stamp(keys))

    stamp = current()
    with cache_slot(f"clips{digest(store.identity, clips)}", stamp) as entry:
        if opened := open_entry(entry, sum(counts), clips):
            return opened
        with atomic(entry.with_suffix(".f32")) as file:
            found = write_clips(file, store, durations, clips, windowing)
            if stamp != current():
                raise InputError(
                    f"{store.source}: changed while being read. Try again"
                )
        if not found.sound:
            entry.with_suffix(".f32").unlink()
            return np.empty((0, clips, 0), np.float32), found
        write_json(entry.with_suffix(".json"), asdict(found))
        opened = open_entry(entry, sum(counts), clips)
        assert opened
        return opened
