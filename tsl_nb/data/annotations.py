"""The field's annotation formats, as one list of records in seconds.

Each format has a small reader, picked by the file's extension. What they share
comes after them, once: ids, durations and the checks. The unit of time is stated
by the file or by the user, and never guessed.
"""

import csv
import io
import math
import statistics
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_json, read_json_lines, read_text
from tsl_nb.data.labels import Record, Span
from tsl_nb.data.spreadsheets import find_header, read_spreadsheet
from tsl_nb.data.words import tokenize
from tsl_nb.data.workbooks import read_workbook


class RowNumber(int):
    """The qid of a sentence whose file gives it none."""


def as_number(value: Any, place: str) -> float:
    """A finite number."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{place}: {value!r:.40} is not a number")
    return number


def maybe_number(value: Any, place: str) -> float | None:
    """A finite number, or nothing."""
    return None if value is None else as_number(value, place)


def as_id(value: Any) -> Any:
    """An id, as written; but 7.0, as pandas may write it, is 7."""
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole else value


def as_spans(value: Any, place: str) -> tuple[Span, ...]:
    """No span, one `[start, end]`, or a list of them."""
    if value is None or value == []:
        return ()
    nested = isinstance(value, list) and isinstance(value[0], list)
    pairs = value if nested else [value]
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError(f"{place}: {value!r:.40} is not [start, end]")
    return tuple((as_number(a, place), as_number(b, place)) for a, b in pairs)


def fields(entry: Any, place: str, *required: str) -> dict[str, Any]:
    """A JSON object that has the `required` keys, in any letter case."""
    if not isinstance(entry, dict):
        raise InputError(
            f"{place}: expected an object with {', '.join(required)}"
        )
    entry = {key.strip().lower(): value for key, value in entry.items()}
    if absent := [key for key in required if entry.get(key) is None]:
        raise InputError(f"{place}: has no {absent[0]!r}")
    return dict(entry)


def in_seconds(record: Record, fps: float) -> Record:
    """A record whose times were frame numbers."""
    return replace(
        record,
        spans=tuple((start / fps, end / fps) for start, end in record.spans),
        frame=record.frame and record.frame / fps,
        duration=record.duration and record.duration / fps,
    )


def settle_unit(
    records: list[Record], path: Path, fps: float | None, wary: bool = False
) -> list[Record]:
    """Apply a stated `fps`. If `wary`, refuse what looks like frame numbers.

    TALL's copy of TACoS counts frames and looks exactly like a file in seconds.
    Read as one, it trains without complaint and answers 29 times too late.
    """
    times = [t for r in records for span in r.spans for t in span]
    times += [r.duration for r in records if r.duration]
    whole = all(t == round(t) for t in times)
    if fps is not None:
        if not whole and fps != 1:
            raise InputError(
                f"{path}: fps is {fps:g}, but its times are not whole numbers, "
                "so they are not frames. Leave fps out"
            )
        return [in_seconds(record, fps) for record in records]
    ends = [
        r.duration or max((e for _, e in r.spans), default=0) for r in records
    ]
    if wary and whole and records and statistics.median(ends) > 600:
        raise InputError(
            f"{path}: its times are large whole numbers, like frame numbers. "
            "State the unit: fps 29.4 for TACoS, or fps 1 if they are seconds"
        )
    return records


def video_records(
    video: str, entry: dict[str, Any], place: str
) -> list[Record]:
    """The records of one video of a JSON file, in the file's own unit."""
    sentences = entry["sentences"]
    if not isinstance(sentences, list):
        raise InputError(f"{place}: 'sentences' must be a list")

    def column(*names: str) -> list[Any]:
        name = next((n for n in names if entry.get(n) is not None), None)
        values = entry[name] if name else [None] * len(sentences)
        if not isinstance(values, list) or len(values) != len(sentences):
            raise InputError(
                f"{place}: {name!r} must list one item for each of its "
                f"{len(sentences)} sentences"
            )
        return values

    length = entry.get("duration", entry.get("video_duration"))
    duration = maybe_number(length, f"{place}, duration")
    rows = zip(sentences, column("timestamps"), column("glance", "glances"))
    records = []
    for number, (sentence, span, glance) in enumerate(rows, start=1):
        at = f"{place}, sentence {number}"
        spans = as_spans(span, at)
        frame = maybe_number(glance, at)
        records.append(
            Record("", video, sentence, duration, spans, frame, place=at)
        )
    return records


def read_by_video(path: Path, fps: float | None) -> list[Record]:
    """ActivityNet Captions' layout, and its relatives."""
    videos = read_json(path)
    if not isinstance(videos, dict):
        raise InputError(
            f"{path}: expected an object with a key for each video"
        )
    records: list[Record] = []
    unsettled: list[int] = []  # records that did not state their unit
    for video, entry in videos.items():
        place = f"{path}, video {video}"
        entry = fields(entry, place, "sentences")
        found = video_records(video, entry, place)
        if found and found[0].duration is None and "num_frames" in entry:
            rate = as_number(entry.get("fps") or fps or 0, f"{place}, fps")
            if rate <= 0:
                raise InputError(f"{place}: counts in frames. State fps")
            frames = as_number(entry["num_frames"], f"{place}, num_frames")
            found = [
                in_seconds(replace(r, duration=frames), rate) for r in found
            ]
        else:
            unsettled += range(len(records), len(records) + len(found))
        records += found
    settled = settle_unit(
        [records[i] for i in unsettled], path, fps, wary=True
    )
    for position, record in zip(unsettled, settled):
        records[position] = record
    return records


def charades_durations(folder: Path) -> dict[str, float]:
    """Durations from the `length` column of Charades' own tables in a folder."""
    durations: dict[str, float] = {}
    for table in sorted(folder.glob("[Cc]harades_v1_*.csv")):
        rows = csv.DictReader(io.StringIO(read_text(table)))
        for row in filter(lambda row: any(row.values()), rows):
            place = f"{table}, line {rows.line_num}"
            length = as_number(row.get("length"), f"{place}, length")
            if durations.setdefault(row.get("id", ""), length) != length:
                raise InputError(
                    f"{place}: gives another length than an earlier row or "
                    "table for this video. Keep one"
                )
    return durations


def read_lines(path: Path, fps: float | None) -> list[Record]:
    """`video start end##sentence`, or `video start end##glance##sentence`."""
    records = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        head, *rest = line.split("##", 2)
        if not rest or len(head.split()) != 3:
            raise InputError(
                f"{place}: expected 'video start end##sentence', or a table "
                "whose header names video and sentence"
            )
        video, *span = head.split()
        frame = as_number(rest[0], place) if len(rest) == 2 else None
        spans = as_spans(span, place)
        records.append(
            Record("", video, rest[-1], None, spans, frame, place=place)
        )
    folder = path.absolute().parent
    durations = charades_durations(folder)
    if any(record.key not in durations for record in records):
        durations = charades_durations(folder.parent) | durations
    return [
        replace(record, duration=durations.get(record.key))
        for record in settle_unit(records, path, fps, wary=True)
    ]


def read_by_query(path: Path, fps: float | None) -> list[Record]:
    """Moment-DETR's and Lighthouse's layout. It is always in seconds."""
    records = []
    for place, entry in read_json_lines(path):
        entry = fields(entry, place, "vid", "query")
        record = Record(
            as_id(entry.get("qid", "")),
            str(as_id(entry["vid"])),
            entry["query"],
            maybe_number(entry.get("duration"), f"{place}, duration"),
            as_spans(entry.get("relevant_windows"), place),
            maybe_number(entry.get("glance"), f"{place}, glance"),
            place=place,
        )
        records.append(record)
    return records


def share_durations(records: list[Record]) -> list[Record]:
    """Give every record of a video the duration that any of them states."""
    known: dict[str, float] = {}
    for r in records:
        if r.duration is None:
            continue
        if r.duration <= 0:
            raise InputError(f"{r.place}: the duration must be above 0")
        if abs(known.setdefault(r.key, r.duration) - r.duration) > 1:
            raise InputError(
                f"{r.place}: video {r.video} lasts {r.duration:g} s here and "
                f"{known[r.key]:g} s earlier. Duration means the whole video's"
            )
    return [
        r if r.duration else replace(r, duration=known.get(r.key))
        for r in records
    ]


def refuse_mixed_units(records: list[Record]) -> None:
    """Stop if over a quarter of the labels lie far past their video's end.

    So many are not slips to be clipped: labels and durations differ in unit.
    """
    far = [
        r
        for r in records
        if max([r.frame or 0, *(end for _, end in r.spans)])
        > 2 * (r.duration or math.inf) + 2
    ]
    if len(far) > max(1, len(records) / 4):
        raise InputError(
            f"{far[0].place}: this and {len(far) - 1} more times lie far past "
            f"the video's end ({far[0].duration:g} s). Are they frames, "
            "milliseconds, or minutes that a spreadsheet took for hours? "
            "Give times and durations in seconds"
        )


def read_sheet(path: Path, fps: float | None) -> list[Record]:
    """A user's own spreadsheet."""
    return settle_unit(read_spreadsheet(path, in_frames=bool(fps)), path, fps)


def read_book(path: Path, fps: float | None) -> list[Record]:
    """A user's own workbook."""
    return settle_unit(read_workbook(path, fps), path, fps)


def read_txt(path: Path, fps: float | None) -> list[Record]:
    """Charades-STA's lines, or a table as Excel saves "Unicode text"."""
    text, is_table = read_text(path), False
    with suppress(InputError):
        _, above = find_header(text, path)
        is_table = "##" not in text.split("\n", above + 1)[above]
    return (read_sheet if is_table else read_lines)(path, fps)


READERS = {
    ".json": read_by_video,
    ".jsonl": read_by_query,
    ".txt": read_txt,
    ".csv": read_sheet,
    ".tsv": read_sheet,
    ".xlsx": read_book,
}


def read_annotations(
    path: str | Path, fps: float | None = None
) -> list[Record]:
    """The records of a file, unrepaired. `fps` says that it counts in frames."""
    path = Path(path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: annotations must be {', '.join(READERS)}")
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"fps must be above 0, not {fps}")
    records, seen = [], set()
    for position, r in enumerate(READERS[path.suffix.lower()](path, fps)):
        tokenize(r.sentence, r.place)
        qid = RowNumber(position) if r.qid in ("", None) else r.qid
        if not isinstance(qid, int | str) or str(qid) in seen:
            raise InputError(f"{r.place}: qid {qid!r:.40} is not a unique id")
        seen.add(str(qid))
        sentence = " ".join(r.sentence.split())
        records.append(
            replace(r, qid=qid, video=r.video.strip(), sentence=sentence)
        )
    if not records:
        raise InputError(f"{path}: holds no sentences")
    records = share_durations(records)
    refuse_mixed_units(records)
    return records
