import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import Store
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.windows import Windowing
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array


@dataclass
class Survey:
    """The shape of each video's features, or why they cannot be used."""

    rows: dict[str, int] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    checksum: int = 0  # of the cached clips

    @property
    def sound(self) -> bool:
        return not self.faults and len(set(self.widths.values())) == 1


def survey(
    store: Store,
    keys: list[str],
    keep: Callable[[str, Array], object] | None = None,
) -> Survey:
    """Read these videos one at a time, handing each to `keep`."""
    found = Survey()
    for key in progress(keys, "reading features", len(keys)):
        try:
            features = store.read(key)
        except InputError as error:
            found.faults.append(str(error))
            continue
        found.rows[key], found.widths[key] = features.shape
        if keep:
            keep(key, features)
    return found


def open_entry(
    entry: Path, windows: int, clips: int
) -> tuple[Array, Survey] | None:
    """A finished entry, mapped into memory; nothing if it is not whole."""
    try:
        found = Survey(**read_json(entry.with_suffix(".json")))
        values = np.memmap(entry.with_suffix(".f32"), np.float32, "r")
        shape = windows, clips, max(found.widths.values())
        return np.asarray(values).reshape(shape), found
    except OSError, ValueError, TypeError:
        return None


def cached_clips(
    store: Store, durations: dict[str, float], clips: int, windowing: Windowing
) -> tuple[Array, Survey]:
    """These videos' windows as (window, clip, width); empty unless all is sound."""
    keys = list(durations)
    counts = [len(windowing.of(seconds)) for seconds in durations.values()]
    cut = [(k, durations[k], windowing) for k, n in zip(keys, counts) if n > 1]

    def current() -> str:
        return digest("version 2", keys, cut, store.stamp(keys))

    stamp = current()
    with cache_slot(f"clips{digest(store.identity, clips)}", stamp) as entry:
        if opened := open_entry(entry, sum(counts), clips):
            return opened
        with atomic(entry.with_suffix(".f32")) as file:

            def write(key: str, features: Array) -> None:
                windows = windowing.cut(features, durations[key], clips).data
                sums.append(zlib.crc32(windows, sums[-1]))
                file.write(windows)

            sums = [0]
            found = survey(store, keys, write)
            found.checksum = sums[-1]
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
