import csv
import io
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.files import read_text, write_text
from tsl_nb.data.spreadsheets import (
    TIMES,
    as_text,
    decimal_marks,
    find_columns,
    find_header,
    read_cells,
    read_spreadsheet,
    rows_of,
)
from tsl_nb.data.words import tokenize
from tsl_nb.task.labels import Record


def new_row(path: Path, label: Record) -> str:
    """The line that says `label` in the style of the file."""
    text = read_text(path)
    separator, above = find_header(text, path)
    header = next(rows_of(text.split("\n")[above], separator, path))
    columns = find_columns(header, f"{path}, row {above + 1}", in_frames=False)
    if "glance" not in columns:
        raise InputError(
            f"{path}: has no glance column. Add one, or label into a new file"
        )
    times = [
        row.get(name, "")
        for row in read_cells(path, False)[0].values()
        for name in TIMES
    ]
    mark = max(decimal_marks(times, separator))
    values = {
        "video": as_text(label.video),
        "sentence": as_text(label.sentence),
    }
    for name, time in [("glance", label.frame), ("duration", label.duration)]:
        values[name] = f"{time:.2f}".replace(".", mark)
    names = {index: name for name, index in columns.items()}
    line = io.StringIO()
    cells = [
        values.get(names.get(index, ""), "") for index in range(len(header))
    ]
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(cells)
    return line.getvalue()


def without_last_row(path: Path) -> str:
    """The file's text, up to its last label."""
    text = read_text(path)
    separator, above = find_header(text, path)
    lines, start, cut = io.StringIO(text).readlines(), above, above
    rows = csv.reader(
        lines[above:], delimiter=separator, skipinitialspace=True
    )
    header = next(rows)
    start += rows.line_num
    for row in rows:  # a row of a spreadsheet may take several lines
        cut = start if "".join(row).strip() and row != header else cut
        start = above + rows.line_num
    return "".join(lines[:cut])


class LabelFile:
    """A CSV of labelled frames, which is whole on the disk after every change."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.lock = f"labels{digest(path.resolve())}"
        with cache_slot(self.lock, ""):
            if not (path.exists() and read_text(path).strip()):
                path.parent.mkdir(parents=True, exist_ok=True)
                self.write("video,sentence,glance,duration\n")
        new_row(path, Record(0, "v", "can a label be added?", 1, frame=0))

    def write(self, text: str) -> None:
        write_text(self.path.resolve(), "\ufeff" + text)

    def read(self) -> list[Record]:
        return read_spreadsheet(self.path)

    def add(
        self, video: str, sentence: str, time: float, duration: float
    ) -> None:
        """Append a label."""
        tokenize(sentence, "label")
        label = Record(
            "",
            video,
            " ".join(sentence.split()),
            duration,
            frame=min(max(time, 0), duration),
        )
        with cache_slot(self.lock, ""):
            self.write(
                read_text(self.path).rstrip("\n")
                + "\n"
                + new_row(self.path, label)
            )

    def undo(self, last: Record) -> None:
        """Remove the last label, which must still be `last`."""
        with cache_slot(self.lock, ""):
            if self.read()[-1:] != [last]:
                raise InputError(
                    f"{self.path}: has changed elsewhere, so nothing was undone"
                )
            self.write(without_last_row(self.path))
