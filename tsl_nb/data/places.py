"""Paths as they are written into files that people share.

An absolute path tells a stranger the user's name, and so does a relative one
that climbs out of /home/NAME and down into /scratch/NAME. A path is therefore
written in the first of these forms that gives nothing away:

    ../data/mine      relative to the folder of the file that holds it
    ~/data/mine       relative to the home folder
    @1f3a9c2e/mine    a key to a note that stays on the user's machine
"""

import getpass
import hashlib
import os
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from platformdirs import user_state_path

from tsl_nb.data.files import write_text

KEYED = re.compile(r"@([0-9a-f]{8})/")
SEPARATORS = re.escape("/" + os.sep)
PATH_START = re.compile(
    rf"(?<![\w:.~@{SEPARATORS}-])(?:[A-Za-z]:|~\w*|\.\.?)?(?=[{SEPARATORS}][\w.])"
)
FOLDER = re.compile(rf"[{SEPARATORS}]+([^{SEPARATORS}\n]+)(?=[{SEPARATORS}])")
LAST_PART = re.compile(rf"""[{SEPARATORS}]+(?:[^\s,;:'"]*[^\s,;:'".)])?""")


def user_names(*paths: Path) -> set[str]:
    """The login, the home folder's name, and whose homes `paths` lie in."""
    names = {Path("~").expanduser().name}
    with suppress(OSError):  # a container's user may have no name
        names.add(getpass.getuser())
    for path in paths:
        names.update(
            name
            for parent, name in pairwise(path.parts)
            if parent.lower() in ("home", "users")
        )
    return names - {""}


def unnamed(text: str, *paths: Path) -> str:
    """`text` with "user" wherever one of the `user_names` is a word of it."""
    names = sorted(user_names(*paths), key=len, reverse=True)
    either = "|".join(map(re.escape, names)) or "user"
    return re.sub(rf"(?i)(?<![^\W_])(?:{either})(?![^\W_])", "user", text)


def relative(path: Path, base: Path) -> str | None:
    """`path` from `base` or from home, if that gives nothing away."""
    target, base, home = path.resolve(), base.resolve(), Path.home().resolve()
    # As typed first: the link data/ says less than the disk that it leads to.
    for spelt in (Path(os.path.normpath(path.absolute())), target):
        # The way through the root spells out the absolute path.
        if spelt.resolve() == target and spelt.parts[:2] == base.parts[:2]:
            name = spelt.relative_to(base, walk_up=True).as_posix()
            if name == unnamed(name, spelt, base):
                is_dotted = name.partition("/")[0] in (".", "..")
                return name if is_dotted else f"./{name}"
    if home.name and target.is_relative_to(home):
        name = target.relative_to(home).as_posix()
        if name == unnamed(name, target, base):
            return f"~/{name}"
    return None


def note_of(key: str) -> Path:
    """Where the path with this key is noted. Unlike the cache, it stays."""
    name = hashlib.sha256(key.encode()).hexdigest()[:20]
    return user_state_path("tsl_nb") / "places" / name


def remember(key: str, path: Path) -> None:
    """Note a path on this machine, unless the home folder is read-only."""
    if recall(key) != (path := path.resolve()):
        with suppress(OSError, UnicodeError):
            note_of(key).parent.mkdir(parents=True, exist_ok=True)
            write_text(note_of(key), str(path))


def recall(key: str) -> Path | None:
    """The path that was remembered under `key` on this machine, if any."""
    with suppress(OSError, UnicodeError):
        return Path(note_of(key).read_text(encoding="utf-8"))
    return None


def portable(path: str | Path, base: Path) -> str:
    """How a file in the folder `base` names `path`, without the user's name."""
    path = Path(path).expanduser()
    if name := relative(path, base):
        return name
    path = path.resolve()
    key = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    remember(key, path)
    return f"@{key}/{unnamed(path.name, path, base.resolve())}"


def is_place(name: str) -> bool:
    """Whether a stored name is a path, and not a model's or a benchmark's name."""
    first = name.partition("/")[0]
    return bool(
        first in (".", "..", "~") or KEYED.match(name) or Path(name).anchor
    )


def located(name: str, base: Path) -> Path:
    """The inverse of `portable`. An absolute name, as older files hold, stays.

    A key from another machine stays too, as a path that does not exist.
    """
    if keyed := KEYED.match(name):
        return recall(keyed[1]) or Path(name)
    path = Path(name).expanduser()
    return path if path.is_absolute() else (base / path).resolve()


def shown(path: str | Path) -> str:
    """A path for a reader: from the current folder, or else its last part."""
    path, here = Path(path).expanduser(), Path.cwd()
    name = relative(path, here) or f".../{unnamed(path.name, path, here)}"
    return name.removeprefix("./")


def end_of_path(text: str, start: int, end: int) -> int:
    """Where a path in a message ends. Only the disk can say if a space is in it."""
    while folder := FOLDER.match(text, end):
        if (
            re.search(r"""[\s,;:'"]""", folder[1])
            and not os.path.isdir(  # noqa: PTH112
                os.path.expanduser(text[start : folder.end()])  # noqa: PTH111
            )
        ):
            break
        end = folder.end()
    return last.end() if (last := LAST_PART.match(text, end)) else end


def without_places(text: str) -> str:
    """A message with every path in it as `shown`."""
    pieces, done = [], 0
    while found := PATH_START.search(text, done):
        start = found.start()
        end = end_of_path(text, start, found.end())
        try:
            name = shown(text[start:end])
        except OSError, RuntimeError, ValueError:  # no path can be spelt so
            name = "..."
        pieces += [text[done:start], name]
        done = end
    # What is left of paths begins below the current folder.
    return re.sub(
        r"\S+",
        lambda word: unnamed(word[0]) if "/" in word[0] else word[0],
        "".join(pieces) + text[done:],
    )
