"""A CSV file as its rows' own text, so that one cell can change and no other.

The file may have been through a spreadsheet, and have gained semicolons, a
title or columns of notes. New cells take its separator and decimal mark.
"""

import codecs
import csv
import io
import re
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import opened, read_text
from tsl_nb.data.spreadsheets import (
    TIMES,
    decimal_marks,
    find_columns,
    find_header,
    read_spreadsheet,
)

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip, and .xls


def require_csv(path: Path, data: bytes = b"") -> None:
    """Refuse a workbook, whose formulas and formats a rewrite would lose.

    Refuse also a name under which training would not read a table.
    """
    if path.suffix.lower() in WORKBOOKS or data.startswith(WORKBOOK_STARTS):
        raise InputError(
            f"{path}: is a workbook, and the labeller writes only CSV. Save "
            'it as "CSV UTF-8", and give that file'
        )
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: labels need a file that ends in .csv")


class Sheet:
    """One reading of a label file. Rows are numbered from 0, titles included.

    `records` holds what training reads from each row. Editing `rows` leaves it
    as it was.
    """

    def __init__(self, path: Path) -> None:
        with opened(path) as file:
            self.data = file.read()
        require_csv(path, self.data)
        self.records = {
            int(record.place.rpartition(" ")[2]) - 1: record
            for record in read_spreadsheet(path)
        }
        text = read_text(path)
        self.separator, self.header = find_header(text, path)
        lines = io.StringIO(text).readlines()
        self.rows = [line.removesuffix("\n") for line in lines[: self.header]]
        self.cells: list[list[str]] = [[] for _ in self.rows]
        self.read_rows(lines[self.header :])
        self.headings = self.cells[self.header]
        place = f"{path}, row {self.header + 1}"
        self.columns = find_columns(self.headings, place, in_frames=False)
        if "glance" not in self.columns:
            raise InputError(
                f"{path}: has no glance column. Add one, or label into a new file"
            )

    def read_rows(self, lines: list[str]) -> None:
        """A row takes several lines where a quoted cell does."""
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=True
        )
        start = 0
        for cells in reader:
            row = "".join(lines[start : reader.line_num])
            self.rows.append(row.removesuffix("\n"))
            self.cells.append([cell.strip() for cell in cells])
            start = reader.line_num

    @property
    def end(self) -> int:
        """Where a new row goes: above any empty lines that close the file."""
        return 1 + max(n for n, row in enumerate(self.rows) if row)

    def cell(self, row: int, name: str) -> str:
        """A cell's text. Rows may stop short of the header's width."""
        cells, column = self.cells[row], self.columns[name]
        return cells[column] if column < len(cells) else ""

    def seconds(self, time: float) -> str:
        """A time to a hundredth of a second, with the file's decimal mark."""
        names = [name for name in TIMES if name in self.columns]
        times = [
            self.cell(row, name) for row in self.records for name in names
        ]
        mark = max(decimal_marks(times, self.separator))
        return f"{time:.2f}".replace(".", mark)

    def next_id(self) -> str:
        """A qid that no row has. Empty, if the rows go without."""
        ids = [str(r.qid) for r in self.records.values() if r.qid != ""]
        numbers = [int(qid) for qid in ids if re.fullmatch(r"\d{1,18}", qid)]
        # A row with no qid is known by its position.
        return str(1 + max([len(self.records), *numbers])) if ids else ""

    def quoted(self, text: str) -> str:
        if re.search(f'["\n{self.separator}]', text):
            return '"' + text.replace('"', '""') + '"'
        return text

    def insert(self, row: int, cells: dict[int, str]) -> None:
        """Add a row with these cells, by column, and the others empty."""
        texts = (cells.get(n, "") for n in range(len(self.headings)))
        self.rows.insert(row, self.separator.join(map(self.quoted, texts)))

    def set_cell(self, row: int, name: str, text: str) -> None:
        """Replace one cell. The others keep even their quotes and spaces."""
        cell = f' *"(?:[^"]|"")*"|[^{self.separator}]*'
        written = re.findall(
            f"({cell})[{self.separator}]", self.rows[row] + self.separator
        )
        written[self.columns[name]] = self.quoted(text)
        self.rows[row] = self.separator.join(written)

    def encode(self) -> bytes:
        """The rows as a file, with the line endings that it had.

        Excel garbles accents without a byte-order mark, and splits at tabs
        only in UTF-16. Windows-1252 cannot hold every sentence, and so becomes
        UTF-8.
        """
        ending = "\r\n" if b"\r" in self.data else "\n"
        wide = self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = "".join(row + ending for row in self.rows)
        return text.encode("utf-16" if wide else "utf-8-sig", "replace")
