"""Annotations in a table that a person typed.

A title on top, empty rows, semicolons, decimal commas and times such as `1:05`
all give the records of a clean file. A value that could mean two things is an
error, with its row numbered as the spreadsheet shows it.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_text
from tsl_nb.data.labels import Record

HEADINGS = {
    "video": "video|videoid|vid|videoname|videofile|file|filename",
    "sentence": "sentence|query|caption|description|text",
    "qid": "qid",
    "start": "start|begin",
    "end": "end|stop",
    "glance": "glance",
    "duration": "(?:video)?(?:duration|length)",
}
TIMES = ("start", "end", "glance", "duration")
SECONDS = "(time|timestamp)?(in)?(s|secs?|seconds?|(hh?)?mm?ss)?"
FRAMES = "(in)?frames?"
HEADER_ROWS = 100
NO_HEADER = (
    f"no header in its first {HEADER_ROWS} rows. One row must name the "
    "columns: video, sentence, then start, end or glance, and duration"
)

type Cells = dict[str, dict[str, str]]  # by a row's place, then by column


def plain(heading: str) -> str:
    """A heading in lower case, with letters and digits only."""
    return re.sub(r"[\W_]", "", heading.casefold())


def find_columns(
    cells: list[str], place: str, in_frames: bool
) -> dict[str, int]:
    """Which cell of a header row holds each of our columns.

    A heading may carry a unit. One other than seconds is refused, so that
    `start (ms)` cannot pass for seconds.
    """
    columns: dict[str, int] = {}
    unclear = {}
    units = f"{SECONDS}|{FRAMES}" if in_frames else SECONDS
    for index, cell in enumerate(cells):
        for name, spellings in HEADINGS.items():
            ending = f"(?:{units})" if name in TIMES else ""
            if re.fullmatch(f"(?:{spellings}){ending}", plain(cell)):
                if columns.setdefault(name, index) != index:
                    raise InputError(
                        f"{place}: {cells[columns[name]]!r} and {cell!r} could "
                        f"both be the {name} column. Rename one"
                    )
            elif name in TIMES and re.match(spellings, plain(cell)):
                unclear[name] = cell
    for name in unclear.keys() - columns.keys():
        raise InputError(
            f"{place}: the unit of {unclear[name]!r} is not seconds. Give "
            f"seconds or clock times under {name!r}; for frames, state fps"
        )
    return columns


def rows_of(text: str, separator: str, path: Path) -> Iterator[list[str]]:
    """The rows of a table, with their cells stripped."""
    lines, done = io.StringIO(text), 0
    try:
        for row in csv.reader(
            lines, delimiter=separator, skipinitialspace=True, strict=True
        ):
            yield [cell.strip() for cell in row]
            done += 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {done + 1}: {error}. Is a quotation mark unmatched?"
        ) from None


def is_header(cells: Iterable[str]) -> bool:
    """Whether a row names a column of videos and one of sentences."""
    headings = [plain(cell) for cell in cells]
    return all(
        any(re.fullmatch(HEADINGS[name], heading) for heading in headings)
        for name in ("video", "sentence")
    )


def find_header(text: str, path: Path) -> tuple[str, int]:
    """The separator, and how many lines stand above the header.

    The separator is the one that reveals a header. Counting punctuation would
    be misled by the sentences.
    """
    for above, line in enumerate(text.split("\n", HEADER_ROWS)[:HEADER_ROWS]):
        for separator in ",;\t|":
            with suppress(InputError):
                if is_header(next(rows_of(line, separator, path), [])):
                    return separator, above
    raise InputError(f"{path}: {NO_HEADER}")


GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
FULL = re.compile(r"\d{1,3}(?:([.,])\d{3})+(?!\1)[.,]\d+")
CLOCK = re.compile(
    r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+|\d(\.\d+)?[eE][-+]?\d\d?"
)


def decimal_marks(times: list[str], separator: str) -> set[str]:
    """The decimal marks that a file's unambiguous times use.

    If they use none, the separator decides: semicolons go with decimal commas.
    """
    clear = (time for time in times if not GROUPED.fullmatch(time))
    marks = {
        m[1] for time in clear if (m := re.search(r"([.,])\d+\D*$", time))
    }
    return marks or {"," if separator == ";" else "."}


def parse_time(text: str, marks: set[str], place: str) -> float:
    """Seconds, from a number or a clock time.

    `1,250` is a little over a second in Berlin and twenty minutes in Boston. It
    is read as a decimal only if `marks` holds its mark and no other.
    """
    time = unicodedata.normalize("NFKC", text).lower()
    time = re.sub(r"\s*(s|secs?|seconds?)$|(?<=\d)[ '](?=\d{3}\b)", "", time)
    if (grouped := GROUPED.fullmatch(time)) and marks != {grouped[1]}:
        raise InputError(
            f"{place}: {text!r} could be about {time.split(grouped[1])[0]} or "
            f"{time.replace(grouped[1], '')} seconds. Write it with no "
            "thousands mark, and with the decimal mark of the other times"
        )
    if full := FULL.fullmatch(time):
        time = time.replace(full[1], "")
    time = time.replace(",", ".")
    if len(time) > 30 or not CLOCK.fullmatch(time):
        raise InputError(
            f"{place}: {text!r:.40} is not a time such as 72.5, 1:12.5 or 00:01:12"
        )
    parts = reversed(time.split(":"))
    return round(sum(float(part) * 60.0**i for i, part in enumerate(parts)), 9)


# A spreadsheet runs these as formulas, or turns them into numbers or dates.
RISKY = re.compile(
    r"'*(?:[=+@-]|[\W\d]+$|(?:true|false|[\d.]+e\d+)$)", re.IGNORECASE
)


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows as written."""
    return "'" + text if RISKY.match(text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell[:1] == "'" and RISKY.match(cell[1:]) else cell


def read_cells(path: Path, in_frames: bool) -> tuple[Cells, str]:
    """Each data row's cells by column name, under its place; the separator."""
    text = read_text(path)
    separator, above = find_header(text, path)
    text = "\n" * above + text.split("\n", above)[-1]
    rows = enumerate(rows_of(text, separator, path), start=1)
    number, header = next(islice(rows, above, None))
    columns = find_columns(header, f"{path}, row {number}", in_frames)
    last = max(index for index, cell in enumerate(header) if cell)
    table = {}
    for number, row in rows:
        place = f"{path}, row {number}"
        if not any(row) or row == header:
            continue
        # An unquoted separator has put every later cell in the wrong column.
        if any(row[len(header) :]) or (
            columns["sentence"] == last and any(row[last + 1 :])
        ):
            raise InputError(
                f"{place}: has more cells than the header. Put text that "
                f"holds {separator!r} in double quotes"
            )
        row += [""] * len(header)
        table[place] = {name: row[index] for name, index in columns.items()}
    return table, separator


def to_records(table: Cells, separator: str = ",") -> list[Record]:
    """A record for each row of cells."""
    written = [row.get(name, "") for row in table.values() for name in TIMES]
    marks = decimal_marks(written, separator)
    records = []
    for place, row in table.items():
        start, end, glance, duration = (
            parse_time(row[name], marks, f"{place}, {name}")
            if row.get(name)
            else None
            for name in TIMES
        )
        if not row["video"]:
            raise InputError(f"{place}: the video is empty")
        if (start is None) != (end is None):
            raise InputError(f"{place}: give both start and end, or neither")
        spans = () if start is None or end is None else ((start, end),)
        video = from_text(row["video"])
        sentence = from_text(row["sentence"])
        qid = row.get("qid", "")
        records.append(
            Record(qid, video, sentence, duration, spans, glance, place=place)
        )
    return records


def read_spreadsheet(path: Path, in_frames: bool = False) -> list[Record]:
    """The records of a table saved as text, in the file's own unit."""
    return to_records(*read_cells(path, in_frames))
