"""Paths as they are written into files that people share."""

import os
from pathlib import Path


def portable(path: str | Path, base: Path) -> str:
    """How a file in the folder `base` names `path`, without the user's name."""
    path, base = Path(path).expanduser().resolve(), base.resolve()
    home = Path.home().resolve()
    if path.is_relative_to(home) and not base.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    name = Path(os.path.relpath(path, base)).as_posix()
    return name if name.startswith("..") else f"./{name}"


def located(name: str, base: Path) -> Path:
    """The inverse of `portable`. An absolute name, as older files hold, stays."""
    return base / Path(name).expanduser()
