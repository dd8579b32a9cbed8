import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tsl_nb import InputError
from tsl_nb.data.cache import cache_slot, clear, digest, entries, hold


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A cache of 1,000 bytes."""
    (tmp_path / "settings.ini").write_text("[tsl]\ncache_size = 1 kB\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def slot(kind, stamp=0):
    return cache_slot(kind + digest(kind), digest(stamp))


def use(kind, size=400, stamp=0, owner=None):
    with slot(kind, stamp) as entry:
        if not (file := entry.with_suffix(".bin")).exists():
            file.write_bytes(bytes(size))
        if owner is not None:
            hold(entry, owner)
    return file


def kinds(folder):
    return sorted(entry.kind for entry in entries(folder))


def test_another_stamp_replaces_the_entry():
    old, new = use("a", stamp=1), use("a", stamp=2)
    assert new.exists() and not old.exists()


def test_the_draft_of_a_killed_write_goes():
    file = use("a")
    (draft := file.with_name(f"{file.name}.0123abcd.part")).touch()
    assert use("a").exists() and not draft.exists()


def test_the_least_recently_used_entry_goes_first(folder):
    for kind in "abac":
        use(kind)
    assert kinds(folder) == ["a", "c"]


def test_a_folder_counts_with_all_that_it_holds(folder):
    with slot("a") as entry:
        (entry / "inner").mkdir(parents=True)
        (entry / "inner/file").write_bytes(bytes(700))
    use("b")
    assert kinds(folder) == ["b"]


def test_an_entry_past_the_limit_serves_its_turn_and_displaces_none(folder):
    use("a")
    assert use("huge", 5000).exists()
    assert kinds(folder) == ["a", "huge"]
    use("b")
    assert kinds(folder) == ["a", "b"]


def test_an_entry_that_is_being_built_stays(folder):
    with slot("a") as entry:
        entry.with_suffix(".bin").write_bytes(bytes(900))
        use("b")
        clear(folder)
        assert kinds(folder) == ["a"]


def test_a_held_entry_stays_for_as_long_as_its_owner(folder):
    owner = np.zeros(1)
    held = use("a", 900, owner=owner)
    use("b"), use("a", stamp=1)
    clear(folder)
    assert held.exists()
    del owner
    clear(folder)
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_a_killed_process_holds_nothing(folder):
    program = (
        "from tsl_nb.data.cache import cache_slot, hold\n"
        "with cache_slot('a', '') as entry: entry.mkdir(); hold(entry)\n"
        "with cache_slot('b', ''): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        clear(folder)
        assert len(entries(folder)) == 1
        process.kill()
    clear(folder)
    assert not list(folder.iterdir())


def test_a_slot_is_a_lock_that_leaves_no_file(folder):
    alone = threading.Lock()

    def enter(_):
        with cache_slot("only a lock", ""):
            assert alone.acquire(blocking=False)
            clear(folder)
            alone.release()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enter, range(40)))
    assert not list(folder.iterdir())


def test_other_files_are_neither_counted_nor_deleted(folder):
    ours = use("a")
    names = ["notes.txt", "clips-1.f32", "uv.lock", f"{ours.name}.bak"]
    for name in [*names, f"b{digest()}.lock"]:
        (folder / name).write_bytes(bytes(2000))
    (folder / "lab-results").mkdir()
    (folder / f"lab{digest()}-{digest()}").symlink_to(folder / "lab-results")
    theirs = set(folder.iterdir()) - set(entries(folder)[0].paths)
    use("c")
    assert kinds(folder) == ["a", "c"]
    clear(folder)
    assert set(folder.iterdir()) == theirs and len(theirs) == 7


@pytest.mark.parametrize("size", ["20", "-1 GB", "much", "5 lightyears"])
def test_a_size_needs_a_unit(tmp_path, size):
    (tmp_path / "settings.ini").write_text(f"[tsl]\ncache_size = {size}\n")
    with pytest.raises(InputError, match=f"cache_size '{size}' is not a size"):
        use("a")
