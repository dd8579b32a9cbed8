"""The cache of clips is never stale, whatever happens to it."""

import os
import shutil
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support import BIN, posix

from tsl_nb.data.clips import cached_clips
from tsl_nb.data.features import open_store
from tsl_nb.data.survey import survey
from tsl_nb.data.windows import Windowing, resample


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Two videos, whose reads are listed in `reads`."""
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "features").mkdir()
    for name, value in [("a", 1), ("b", 2)]:
        np.save(tmp_path / f"features/{name}.npy", np.tile([value, 0], (6, 1)))
    store = open_store(tmp_path / "features")
    store.reads, read = [], store.read
    store.read = lambda key: store.reads.append(key) or read(key)
    return store


def first_values(store):
    clips, _ = cached_clips(store, {"a": 6, "b": 6}, 3, Windowing())
    return clips[:, 0, 0].tolist()


def test_a_warm_cache_reads_no_features(store):
    assert first_values(store) == first_values(store) == [1, 2]
    assert store.reads == ["a", "b"]


def test_the_notes_come_back_from_the_cache(store):
    shutil.copy(store.folder / "a.npy", store.folder / "b.npy")
    fresh = survey(store, ["a", "b"])
    for _ in ("cold", "warm"):
        _, found = cached_clips(store, {"a": 6, "b": 6}, 3, Windowing())
        assert found.twins and replace(found, checksum=0) == fresh


@posix  # Windows does not record when a file last changed
def test_a_change_of_the_same_size_and_date_is_seen(store, tmp_path):
    first_values(store)
    before = (path := store.folder / "b.npy").stat()
    np.save(path, np.tile([5, 0], (6, 1)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first_values(store) == [1, 5]
    assert len(list((tmp_path / "cache").glob("*.f32"))) == 1


def test_a_cut_off_entry_is_built_again(store, tmp_path):
    first_values(store)
    (entry,) = (tmp_path / "cache").glob("*.f32")
    os.truncate(entry, 24)
    assert first_values(store) == [1, 2]


def test_an_interrupted_build_leaves_nothing_wrong(store):
    read = store.read

    def dies_at_b(key):
        if key == "b":
            raise KeyboardInterrupt
        return read(key)

    store.read = dies_at_b
    with pytest.raises(KeyboardInterrupt):
        first_values(store)
    store.read = read
    assert first_values(store) == [1, 2]


BUILD = """
import os, signal, sys, time
from tsl_nb.data.clips import cached_clips
from tsl_nb.data.features import open_store
from tsl_nb.data.windows import Windowing
store = open_store(sys.argv[1])
read = store.read
def slow(key):
    print(key, flush=True)
    if key == sys.argv[2]:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)
    return read(key)
store.read = slow
seconds = dict.fromkeys(sorted(store.names), 20)
print(cached_clips(store, seconds, 7, Windowing())[0].sum())
"""


@pytest.mark.slow
@posix
def test_killed_and_concurrent_cache_builds_give_right_data(dataset):
    def build(die_at):
        command = [BIN / "python", "-c", BUILD, dataset / "features", die_at]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    killed = build("train9")
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    outputs = [p.communicate()[0].split() for p in [build(""), build("")]]

    store = open_store(dataset / "features")
    keys = dict.fromkeys(sorted(store.names), 20)
    expected = np.stack([resample(store.read(key), 7) for key in keys])
    assert sorted(map(len, outputs)) == [1, len(keys) + 1]  # one of them built
    assert {lines[-1] for lines in outputs} == {str(expected.sum())}
    assert (cached_clips(store, keys, 7, Windowing())[0] == expected).all()
    assert cached_clips(store, keys, 9, Windowing())[0].shape[1] == 9
    assert len(cached_clips(store, keys, 9, Windowing(10))[0]) == 3 * len(keys)
