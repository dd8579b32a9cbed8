"""Where the data are, where runs go, and how progress reaches the user.

A `settings.ini` in the current folder, or in one above it, holds what belongs
to a machine and not to an experiment. Its folders are relative to the file, so
a notebook that runs in `nbs/` finds the same data as a command at the top.
"""

import configparser
import os
import re
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TextIO

from platformdirs import user_cache_path
from tqdm import tqdm

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_text
from tsl_nb.data.places import without_places

SECTION = re.compile(rb"^[^#;=\w\n]*\[tsl\]", re.MULTILINE)


@dataclass(frozen=True)
class Workspace:
    """Folders, and the defaults of three settings."""

    data: Path  # named data sets
    runs: Path  # new run folders
    cache: Path  # copies that can be made again
    dataset: str = "shapes"
    preset: str = "compact"
    device: str = "auto"
    cache_size: str = "20 GB"  # the most that the cache may hold


def read_section(path: Path) -> dict[str, str]:
    """The `[tsl]` section of a settings file."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path), str(path))
    except configparser.Error as error:
        raise InputError(f"{path}: {error}") from None
    known = [field.name for field in fields(Workspace)]
    for name in parser["tsl"]:
        if name not in known:
            raise InputError(
                f"{path}: {name!r} is not one of {', '.join(known)}"
            )
    return {name: value for name, value in parser["tsl"].items() if value}


def workspace() -> Workspace:
    """The workspace that the current folder is in.

    `TSL_CACHE` moves the cache, for machines whose home folder is small.
    """
    root, given = Path(), {}
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "settings.ini"  # other tools use this name too
        if os.access(path, os.R_OK) and SECTION.search(path.read_bytes()):
            root, given = Path(os.path.relpath(folder)), read_section(path)
            break

    def folder_of(name: str, default: str | Path) -> Path:
        return root / Path(given.pop(name, default)).expanduser()

    data, runs = folder_of("data", "data"), folder_of("runs", "runs")
    cache = folder_of("cache", user_cache_path("tsl_nb"))
    return Workspace(
        data, runs, Path(os.environ.get("TSL_CACHE") or cache), **given
    )


def rank() -> int:
    """This process's number in its team."""
    return int(os.environ.get("RANK", 0)) if "WORLD_SIZE" in os.environ else 0


def terminal() -> TextIO:
    """The stream on which a person sees progress.

    Standard output is for results. Under papermill, `sys.stderr` reaches only
    the saved notebook, while the original stream reaches the terminal too.
    """
    return sys.__stderr__ or sys.stderr


def in_notebook() -> bool:
    """Whether what this process shows is saved in a notebook."""
    kernel = sys.modules.get("ipykernel.kernelapp")
    return bool(kernel and kernel.IPKernelApp.initialized())


def say(*lines: str) -> None:
    """Tell the user what is going on. Of a team, only the first speaks."""
    for line in () if rank() else lines:
        text = without_places(line) if in_notebook() else line
        print(text, file=terminal(), flush=True)


class Bar(tqdm):  # type: ignore[type-arg]
    """tqdm's own lock starts a tracker process, which outlives a killed run."""


Bar.set_lock(threading.RLock())


def progress[Item](
    items: Iterable[Item], what: str, total: int | None
) -> Iterable[Item]:
    """`items`, with a progress bar if they take more than a few seconds."""
    # A log file or a saved notebook keeps every redraw, so it gets few.
    wait = 1 if terminal().isatty() else 20
    return Bar(
        items,
        what,
        total,
        False,
        terminal(),
        mininterval=wait,
        maxinterval=wait,
        delay=wait,
        disable=rank() > 0,
    )
