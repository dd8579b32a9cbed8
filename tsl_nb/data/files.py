"""Reading text and JSON, and writing files that are either whole or absent.

A fault in a file is an `InputError` that names the file, the place and the cause.
"""

import io
import json
import os
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from tsl_nb.base.errors import InputError

PAUSES = (0.01, 0.1, 0.5, 2) if os.name == "nt" else ()  # seconds

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel and Notepad write


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file to read, or an `InputError` that says why not."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    with file:
        yield file


def decode(data: bytes, path: Path) -> str:
    """The text in the bytes of a file that a person saved, line ends and all."""
    # With no sample to judge by, the library goes by what decodes. Given one,
    # it takes the UTF-8 of "São João não" for Windows-1252.
    text = from_bytes(
        data,
        steps=1,
        chunk_size=0,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise InputError(
            f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it "
            'as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        )
    return str(text)


def read_text(path: Path) -> str:
    """The text of a file that a person saved, with a line feed ending each line."""
    with opened(path) as file:
        return io.StringIO(decode(file.read(), path), newline=None).read()


def from_utf8(data: bytes, path: Path, first_line: int = 1) -> str:
    """The text of JSON, whose standard allows no other encoding."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + error.object[: error.start].count(b"\n")
        raise InputError(
            f"{path}, line {line}: not UTF-8 text, as JSON must be. Save it "
            "as UTF-8"
        ) from None


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts at `first_line` of the file `path`.

    A repeated key is refused. Parsers let it replace the earlier one, which in
    an annotation file would lose a video's sentences.
    """

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for key, value in pairs:
            if key in merged:
                raise InputError(f"{path}: the key {key!r} appears twice")
            merged[key] = value
        return merged

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: not JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply") from None


def read_json(path: Path) -> Any:
    """The contents of a JSON file."""
    with opened(path) as file:
        return parse_json(from_utf8(file.read(), path), path)


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each non-empty line's place and value, holding one line at a time."""
    with opened(path) as file:
        lines = (data for piece in file for data in piece.splitlines())
        for number, data in enumerate(lines, start=1):
            if line := from_utf8(data, path, number).rstrip():
                yield f"{path}, line {number}", parse_json(line, path, number)


def copy_access(old: os.stat_result, draft: Path) -> None:
    """Give a draft the owner, group and mode of the file that it replaces."""
    if hasattr(os, "chown"):
        for owner, group in [(-1, old.st_gid), (old.st_uid, -1)]:
            with suppress(OSError):  # not everyone may give a file away
                os.chown(draft, owner, group)
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:  # its rights were another group's
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):  # some file systems have no modes
        draft.chmod(mode)


def put_in_place(draft: Path, target: Path) -> None:
    """Rename. Windows refuses while any program reads the target, so wait a little."""
    for pause in PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` only once it is complete.

    The draft lies beside the target, because a rename is one step only within
    a file system. A rewrite keeps the file's mode, and goes through a symbolic
    link to the file that it names.
    """
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):  # a pipe must not be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.part")
    create = partial(os.open, mode=old.st_mode & 0o600 if old else 0o666)
    try:
        with open(draft, "xb", opener=create) as file:
            if old:
                copy_access(old, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        put_in_place(draft, target)
    except OSError as error:  # a full disk names no file
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    """Write JSON, whole or not at all."""
    write_text(path, json.dumps(value, indent=1) + "\n")
