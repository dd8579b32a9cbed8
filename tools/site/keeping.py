"""Keeps the outputs of notebooks in the cache, so that the site need not run them.

The tests run every chapter anyway, and keep what they got. An entry is stamped
with all that could change it: the notebook, the files beside the notebooks, the
library, the tools, and the pinned versions.
"""

from pathlib import Path

from tools.site.executing import Cell, execute, is_rehearsed, rehearse
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.files import read_json, write_json

ROOT = Path(__file__).parents[2]


def stamp(path: Path, root: Path = ROOT) -> str:
    """A name for all that a notebook's outputs depend on."""
    text = path.read_bytes()
    reads_the_book = b"tools.site" in text
    sources = [
        file
        for pattern in ("tsl_nb/**", "tools/**/*.py", "nbs/**", "*.txt")
        for file in sorted(root.glob(pattern))
        if file.is_file()
        and file.suffix != ".pyc"
        and (reads_the_book or file.suffix != ".ipynb")
    ]
    return digest(text, *(file.read_bytes() for file in sources))


def outputs(path: Path, fresh: bool = False) -> list[Cell]:
    """A notebook's cells with their outputs: the kept ones, unless `fresh`."""
    with cache_slot(f"page{digest(path.resolve())}", stamp(path)) as entry:
        kept = entry.with_suffix(".json")
        if fresh or not kept.exists():
            kept.unlink(missing_ok=True)
            write_json(kept, execute(path))
        return read_json(kept)


def try_out(path: Path) -> list[Cell]:
    """Run a notebook as the quick tests do. Only a full run is kept."""
    return rehearse(path) if is_rehearsed(path) else outputs(path, fresh=True)
