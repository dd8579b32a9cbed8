from functools import cache
from pathlib import Path

from tsl_nb.data import files
from tsl_nb.data.cache import digest


@cache
def code_stamp() -> str:
    """A name for all the library's code that a run can depend on."""
    sources = sorted(Path(files.__file__).parents[1].glob("*/*.py"))
    used = (
        p for p in sources if p.parent.name not in ("book", "speed", "tables")
    )
    return digest([path.read_text(encoding="utf-8") for path in used])
