"""Copies that can be made again, in a folder of bounded size.

A cache is only worth having if it can never be wrong. So an entry's name has
two parts: a *slot*, which says what it is a copy of, and a *stamp* of all
that it depends on. Changed sources give another name, and a stale entry is
never found. One process at a time has a slot; a second waits for its lock,
and then finds the work done.

The folder may hold other things. Only names of our own form count towards
its size, and only they are ever deleted.
"""

import hashlib
import os
import re
import shutil
import time
import uuid
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from pydantic import ByteSize, TypeAdapter, ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.workspace import workspace

DIGEST = "[0-9a-f]{20}"
SLOT = re.compile(f"[a-z]+{DIGEST}")
LOCK = re.compile(rf"{SLOT.pattern}\.lock")
ENTRY = re.compile(
    rf"({SLOT.pattern}-{DIGEST})(\.\w+(\.[0-9a-f]{{8}}\.part)?)?"
)

USED = ".used"  # an empty file, dated when its entry was last used
HOLD = (
    ".hold"  # and some digits: a lock file of a process that reads the entry
)


def digest(*parts: object) -> str:
    """A short name for some values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def size_limit() -> int:
    """The workspace's `cache_size`, in bytes."""
    text = workspace().cache_size
    with suppress(ValidationError):
        # A bare number could mean bytes or gigabytes.
        if re.fullmatch(r"0|[\d.]+ *[A-Za-z]+", text):
            return TypeAdapter(ByteSize).validate_python(text)
    raise InputError(
        f"settings.ini: cache_size {text!r} is not a size, such as 20 GB"
    )


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold a lock file, and leave none behind."""
    with FileLock(path, blocking=wait, thread_local=False):
        try:
            yield
        finally:
            # Before the release: filelock then sends a waiter to a new file.
            with suppress(OSError):
                path.unlink()


def size_of(path: Path) -> int:
    """The bytes in a file, or in and below a folder. Links are not followed."""
    with suppress(OSError):  # another process may be deleting it
        if path.is_dir() and not path.is_symlink():
            return sum(map(size_of, path.iterdir()))
        return path.lstat().st_size
    return 0


@dataclass(frozen=True)
class Entry:
    """The files and folders that share a slot and a stamp."""

    name: str
    paths: list[Path]

    @property
    def slot(self) -> str:
        return self.name.partition("-")[0]

    @property
    def kind(self) -> str:
        """What it is a copy of, such as `clips`."""
        return self.slot[:-20]

    def size(self) -> int:
        return sum(map(size_of, self.paths))

    def last_used(self) -> int:
        with suppress(OSError):
            return max(path.lstat().st_mtime_ns for path in self.paths)
        return 0

    def delete(self) -> bool:
        """Delete it, unless it is held. The caller must have locked its slot."""
        try:
            for path in self.paths:
                if path.suffix.startswith(HOLD):
                    with locked(path, wait=False):
                        pass  # its process was killed
            for path in self.paths:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
        except OSError:  # a Timeout is one; on Windows, so is an open file
            return False
        return True


def entries(folder: Path, slot: str = "") -> list[Entry]:
    """Our entries in a folder, or in one slot of it."""
    found = defaultdict(list)
    for path in folder.glob(f"{slot}*"):
        if (ours := ENTRY.fullmatch(path.name)) and not path.is_symlink():
            found[ours[1]].append(path)
    return [Entry(name, paths) for name, paths in found.items()]


def drop(folder: Path, entry: Entry) -> bool:
    """Delete an entry, unless it is being built or read."""
    with suppress(OSError), locked(folder / f"{entry.slot}.lock", wait=False):
        # Look again: a hold may have come before we had the lock.
        return all(now.delete() for now in entries(folder, entry.name))
    return False


def sweep_locks(folder: Path) -> None:
    """Delete the lock files that killed processes left."""
    for path in folder.glob("*.lock"):
        if LOCK.fullmatch(path.name) and not size_of(path):
            with suppress(OSError), locked(path, wait=False):
                pass


def trim(folder: Path, limit: int) -> None:
    """Drop the least recently used entries, until the rest fit in `limit`."""
    found = sorted(entries(folder), key=Entry.last_used)
    sizes = [entry.size() for entry in found]
    # An entry that can never fit goes as soon as it is free. Until then it
    # pushes out no other, which would not help.
    total = sum(size for size in sizes if size <= limit)
    for entry, size in zip(found, sizes):
        if size > limit:
            drop(folder, entry)
        elif total > limit and drop(folder, entry):
            total -= size
    sweep_locks(folder)


def clear(folder: Path) -> None:
    """Drop every entry that is not in use."""
    for entry in entries(folder):
        drop(folder, entry)
    sweep_locks(folder)


# The folders and limits that this process has trimmed to. After that only a
# new entry calls for it, so a warm lookup does not measure the whole cache.
_trimmed: set[tuple[Path, int]] = set()


@contextmanager
def cache_slot(what: str, stamp: str) -> Iterator[Path]:
    """Lock a slot of the cache, and give the path, less suffix, of its entry.

    `what` is a word and a `digest`. The entry is a folder at that path, or
    files that add one suffix to it. The slot's entries with other stamps are
    deleted. To read the entry after the block has ended, `hold` it.
    """
    folder, limit = workspace().cache.absolute(), size_limit()
    folder.mkdir(parents=True, exist_ok=True)
    slot = what if SLOT.fullmatch(what) else f"other{digest(what)}"
    name = f"{slot}-{stamp if re.fullmatch(DIGEST, stamp) else digest(stamp)}"

    with locked(folder / f"{slot}.lock"):
        before = None
        for entry in entries(folder, slot):
            if entry.name != name:
                entry.delete()
                continue
            before = entry.size()
            for draft in (p for p in entry.paths if p.suffix == ".part"):
                draft.unlink()  # from a killed write
        yield folder / name
        for entry in entries(folder, name):
            (used := folder / f"{name}{USED}").touch()
            os.utime(used, ns=(time.time_ns(),) * 2)  # finer than the disk's
            if entry.size() != before or (folder, limit) not in _trimmed:
                _trimmed.add((folder, limit))
                trim(folder, limit)


def hold(entry: Path, owner: object = None) -> None:
    """Keep an entry for as long as `owner` lives, or else this process does.

    Call it inside the `cache_slot` block. A killed process holds nothing.
    """
    if owner is None:
        return hold_to_the_end(entry.with_suffix(""))
    stack = ExitStack()
    stack.enter_context(locked(entry.with_suffix(HOLD + uuid.uuid4().hex[:8])))
    weakref.finalize(owner, stack.close)


@cache
def hold_to_the_end(entry: Path) -> None:
    """One open file for an entry, however often it is asked for."""
    hold(entry, hold_to_the_end)
