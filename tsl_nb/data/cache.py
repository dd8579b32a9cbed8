import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from tsl_nb.data.workspace import workspace


def digest(*parts: object) -> str:
    """A short name for some values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@contextmanager
def cache_slot(what: str, stamp: str) -> Iterator[Path]:
    """Lock a slot of the cache; give the path, less suffix, of its entry."""
    folder = workspace().cache
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{what}.lock"):
        for old in folder.glob(f"{what}-*"):
            if old.stem != f"{what}-{stamp}":
                with suppress(OSError):  # on Windows, one that is in use
                    (shutil.rmtree if old.is_dir() else Path.unlink)(old)
        yield folder / f"{what}-{stamp}"
