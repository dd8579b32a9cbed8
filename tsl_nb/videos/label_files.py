"""Saves each label at once, in a file that a person may also open and edit.

Labels go straight into the CSV that training reads, which is their only
record: there is nothing to save, and nothing to export. Each change reads the
file afresh, alters one row, and replaces the file whole. It returns only when
training's own reader has found that change in the file, and no other.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.files import atomic, read_text, write_text
from tsl_nb.data.labels import Record
from tsl_nb.data.spreadsheets import as_text, read_spreadsheet
from tsl_nb.data.words import tokenize
from tsl_nb.videos.sheets import Sheet, require_csv

type Content = tuple[str, str, float | None]  # video, sentence and time

NEW_FILE = "\ufeffvideo,sentence,glance,duration\n"


@dataclass(frozen=True)
class Label:
    """A labelled frame, and enough to find its row after others' edits."""

    video: str
    sentence: str
    time: float
    row: int
    cells: str  # a digest of the whole row, notes included
    alone: bool  # no other row had this video, sentence and time

    @property
    def content(self) -> Content:
        return self.video, self.sentence, self.time


class Change(NamedTuple):
    """A label before and after. None, where the file did not hold it."""

    old: Label | None
    new: Label | None


class Stale(InputError):
    """A label is no longer as it was last seen."""


def content(record: Record) -> Content:
    return record.video, record.sentence, record.frame


def labels_of(sheet: Sheet) -> dict[int, Label]:
    """By row. A row with no glance is no label of ours."""
    counts = Counter(map(content, sheet.records.values()))
    return {
        row: Label(
            r.video,
            r.sentence,
            r.frame,
            row,
            digest([cell for cell in sheet.cells[row] if cell]),
            counts[content(r)] == 1,
        )
        for row, r in sheet.records.items()
        if r.frame is not None
    }


def refusal(path: Path) -> str:
    """Why training would not take this file, if it would not."""
    try:
        read_annotations(path)
    except InputError as error:
        return str(error)
    return ""


def tidy(sentence: str) -> str:
    """On one line. A sentence that training would refuse is refused now."""
    tokenize(sentence, "label")
    return " ".join(sentence.split())


def inside(time: float, duration: float) -> float:
    """A time within the video, as exact as it is written."""
    return round(min(max(0, time), duration), 2)


class LabelFile:
    """A CSV of labelled frames, which is whole on the disk after every change."""

    def __init__(self, path: Path) -> None:
        require_csv(path)
        self.path = path.absolute()
        self.id = f"labels{digest(path.resolve())}"
        self.history: list[Callable[[Sheet], Change]] = []  # each undoes one
        with cache_slot(self.id, ""):
            if self.is_blank():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_text(path, NEW_FILE)
            Sheet(path)

    def is_blank(self) -> bool:
        with suppress(InputError):  # `Sheet` says what is wrong with it
            return not (self.path.exists() and read_text(self.path).strip())
        return False

    def sheet(self) -> Sheet:
        # Starting anew here would split the labels of a file that was moved.
        if not self.path.exists():
            raise InputError(
                f"{self.path}: is gone. Put it back, or run the cell again to "
                "start a new file"
            )
        return Sheet(self.path)

    def read(self) -> list[Record]:
        return read_spreadsheet(self.path)

    def labels(self) -> list[Label]:
        return list(labels_of(self.sheet()).values())

    def add(
        self, video: str, sentence: str, time: float, duration: float
    ) -> Change:
        """Append a label, unless the file has it: trying again is safe."""
        sentence, time = tidy(sentence), inside(time, duration)
        with self.editing() as sheet:
            for old in labels_of(sheet).values():
                same_video = video_key(old.video) == video_key(video)
                if same_video and (old.sentence, old.time) == (sentence, time):
                    return Change(old, old)
            texts = {
                "qid": sheet.next_id(),
                "video": as_text(video),
                "sentence": as_text(sentence),
                "glance": sheet.seconds(time),
                "duration": sheet.seconds(duration),
            }
            row = sheet.end
            sheet.insert(
                row, {n: texts.get(x, "") for x, n in sheet.columns.items()}
            )
            change = self.commit(sheet, row, None, (video, sentence, time))
        assert change.new
        filled = sum(bool(texts.get(name)) for name in sheet.columns)
        self.history.append(partial(self.take_back, change.new, filled))
        return change

    def correct(self, label: Label, sentence: str) -> Change:
        """Give a label another sentence."""
        sentence = tidy(sentence)
        with self.editing() as sheet:
            new = (label.video, sentence, label.time)
            return self.edit(sheet, label, "sentence", as_text(sentence), new)

    def move(self, label: Label, time: float, duration: float) -> Change:
        """Give a label another time."""
        time = inside(time, duration)
        with self.editing() as sheet:
            for start, end in sheet.records[self.find(sheet, label).row].spans:
                if not start <= time <= end:
                    raise InputError(
                        f"{self.path}: this label's row says that the moment "
                        f"lasts from {start:g} to {end:g} s"
                    )
            new = (label.video, label.sentence, time)
            return self.edit(sheet, label, "glance", sheet.seconds(time), new)

    def delete(self, label: Label) -> Change:
        """Remove a label's row. Undo brings it back with its notes."""
        with self.editing() as sheet:
            old = self.find(sheet, label)
            text = sheet.rows.pop(old.row)
            change = self.commit(sheet, old.row, old, None)
        style = (sheet.separator, sheet.headings)
        cells = sheet.cells[old.row]
        self.history.append(partial(self.put_back, old, text, cells, style))
        return change

    def undo(self) -> Change:
        """Take back the latest change made through this object."""
        if not self.history:
            raise InputError("there is nothing to undo")
        with self.editing() as sheet:
            try:
                change = self.history[-1](sheet)
            except Stale:
                self.history.pop()  # or it would bar the way to earlier ones
                raise
        self.history.pop()
        return change

    @contextmanager
    def editing(self) -> Iterator[Sheet]:
        """The file as it is now, with other widgets kept out."""
        with cache_slot(self.id, ""):
            sheet = self.sheet()
            # Replacing a file asks only whether its folder can be written.
            mode = self.path.stat().st_mode
            if not (mode & 0o222 and os.access(self.path, os.W_OK)):
                raise InputError(f"{self.path}: is read-only")
            yield sheet

    def find(self, sheet: Sheet, label: Label) -> Label:
        """A label as it is now, wherever sorting or editing has put its row."""
        labels = labels_of(sheet).values()
        same = [x for x in labels if x.content == label.content]
        if exact := [x for x in same if x.cells == label.cells]:
            return min(exact, key=lambda x: abs(x.row - label.row))
        if label.alone and len(same) == 1:
            return same[0]
        raise Stale(
            f"{self.path}: the row of “{label.sentence}” has changed elsewhere"
        )

    def edit(
        self, sheet: Sheet, label: Label, column: str, text: str, new: Content
    ) -> Change:
        """Set one cell of a label, and note how to undo that."""
        old = self.find(sheet, label)
        if new == old.content:
            return Change(old, old)
        before = sheet.cell(old.row, column)
        sheet.set_cell(old.row, column, text)
        change = self.commit(sheet, old.row, old, new)

        def undo(sheet: Sheet) -> Change:
            assert change.new
            now = self.find(sheet, change.new)
            sheet.set_cell(now.row, column, before)
            return self.commit(sheet, now.row, now, old.content)

        self.history.append(undo)
        return change

    def take_back(self, label: Label, filled: int, sheet: Sheet) -> Change:
        """Remove a row that was added with `filled` cells."""
        now = self.find(sheet, label)
        if sum(map(bool, sheet.cells[now.row])) > filled:
            raise Stale(
                f"{self.path}: the row of “{now.sentence}” has gained notes "
                "elsewhere. Delete the label to remove both"
            )
        del sheet.rows[now.row]
        return self.commit(sheet, now.row, now, None)

    def put_back(
        self,
        label: Label,
        text: str,
        cells: list[str],
        style: tuple[str, list[str]],
        sheet: Sheet,
    ) -> Change:
        """Restore a deleted row, from a file of this separator and header."""
        if label.alone and label.content in map(
            content, sheet.records.values()
        ):
            raise Stale(f"{self.path}: “{label.sentence}” is back already")
        row = min(max(label.row, sheet.header + 1), len(sheet.rows))
        if style == (sheet.separator, sheet.headings):
            sheet.rows.insert(row, text)
        else:
            sheet.insert(row, self.rearranged(cells, style[1], sheet))
        return self.commit(sheet, row, None, label.content)

    def rearranged(
        self, cells: list[str], headings: list[str], sheet: Sheet
    ) -> dict[int, str]:
        """Cells that stood under `headings`, by their columns of today."""
        filled = [(h, cell) for h, cell in zip(headings, cells) if cell]
        for heading, _ in filled:
            if (
                not sheet.headings.count(heading)
                == headings.count(heading)
                == 1
            ):
                raise Stale(
                    f"{self.path}: the column {heading!r} has changed "
                    f"elsewhere. The row was: {', '.join(cells)}"
                )
        return {sheet.headings.index(h): cell for h, cell in filled}

    def commit(
        self, sheet: Sheet, row: int, old: Label | None, new: Content | None
    ) -> Change:
        """Write a sheet in which `new` has taken the place of `old` at `row`."""
        above = [content(r) for n, r in sheet.records.items() if n < row]
        below = [content(r) for n, r in sheet.records.items() if n >= row]
        expected = above + ([new] if new else []) + below[1 if old else 0 :]
        data = sheet.encode()
        if self.trial(data) != expected:
            raise InputError(
                f"{self.path}: would not read back with just this change, so "
                "it is left as it was"
            )
        with atomic(self.path) as file:
            file.write(data)
            if self.path.read_bytes() != sheet.data:  # others take no lock
                raise InputError(f"{self.path}: is being written elsewhere")
        written = self.sheet()
        if list(map(content, written.records.values())) != expected:
            raise InputError(f"{self.path}: was written over at once")
        return Change(old, labels_of(written)[row] if new else None)

    def trial(self, data: bytes) -> list[Content] | None:
        """What training would read from these bytes, if anything."""
        with TemporaryDirectory() as folder:
            draft = Path(folder, self.path.name)
            draft.write_bytes(data)
            try:
                records = read_spreadsheet(draft)
            except InputError:
                return None
            # A file that training refuses already may be mended row by row.
            if (
                records
                and (fault := refusal(draft))
                and not refusal(self.path)
            ):
                fault = fault.replace(str(draft), str(self.path))
                raise InputError(f"training would refuse {fault}")
        return list(map(content, records))
