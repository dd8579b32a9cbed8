"""Repairs to labels, and a count of everything that happens to the data.

Real labels are not clean: in Charades-STA one in seven ends after its video
does. They are mended here and nowhere else, and never in silence.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

from tsl_nb.base.errors import InputError
from tsl_nb.data.labels import Record

type Level = Literal[
    "read", "repaired", "dropped", "missing", "warning", "error"
]
LEVELS = ("read", "repaired", "dropped", "missing", "warning", "error")
GLANCE_SLACK = 2  # seconds past the end that still count as the end


class Findings:
    """What was read, repaired, dropped and missing, and what is wrong.

    Only an `error` stops training.
    """

    def __init__(self) -> None:
        self.places: dict[tuple[Level, str], list[str]] = defaultdict(list)

    def add(self, level: Level, what: str, place: str = "") -> None:
        """Count one case of `what`; without a place, state a plain fact."""
        self.places[level, what] += [place] if place else []

    def update(self, other: Findings) -> None:
        """Take over the findings of a check, in place of any that it gave before."""
        self.places.update(other.places)

    def lines(self, *levels: Level, most: int = 2) -> list[str]:
        """One line for each finding at these levels (default: at all)."""
        lines = []
        for level in levels or LEVELS:
            for (its_level, what), places in self.places.items():
                if its_level == level:
                    more = "; ..." if len(places) > most else ""
                    some = "; ".join(places[:most])
                    cases = f": {len(places):,} ({some}{more})"
                    lines.append(f"{level:<8} {what}{cases if places else ''}")
        return lines

    def stop_on_errors(self) -> None:
        """Raise the errors, if there are any, as one line."""
        if errors := self.lines("error"):
            raise InputError(" | ".join(e[5:].strip() for e in errors))


def repair_spans(record: Record, split: str, findings: Findings) -> Record:
    """The record with its spans clipped to the video, and bad ones handled.

    Dropping a hard case from val or test would raise the score, so there a bad
    span stays, as a certain miss.
    """
    limit = record.duration or float("inf")
    good, bad = [], []
    for start, end in record.spans:
        if end > limit:
            findings.add(
                "repaired", f"{split}: ends past the video", record.place
            )
        if start < 0:
            findings.add("repaired", f"{split}: starts before 0", record.place)
        if max(start, 0) < min(end, limit):
            good.append((max(start, 0), min(end, limit)))
            continue
        fault = "reversed spans" if end < start else "empty spans"
        fault = "spans outside the video" if start < end else fault
        if split == "train":
            findings.add("dropped", f"{split}: {fault}", record.place)
        else:
            findings.add(
                "warning", f"{split}: {fault}, kept as misses", record.place
            )
            bad.append((0.0, 0.0))
    if (spans := tuple(good or bad)) == record.spans:
        return record
    return replace(record, spans=spans, written=record.spans)


def repair_frame(record: Record, split: str, findings: Findings) -> Record:
    """The record with its labelled frame inside the video, or without it."""
    frame, limit = record.frame, record.duration or float("inf")
    if frame is None or 0 <= frame <= limit:
        return record
    if limit < frame <= limit + GLANCE_SLACK:
        findings.add(
            "repaired", f"{split}: glances past the video", record.place
        )
        return replace(record, frame=limit)
    findings.add(
        "dropped", f"{split}: glances far outside the video", record.place
    )
    return replace(record, frame=None)


def repair(
    records: list[Record], split: str, findings: Findings
) -> list[Record]:
    """Every record, repaired. One whose label is dropped stays, unlabelled."""
    return [
        repair_frame(repair_spans(record, split, findings), split, findings)
        for record in records
    ]
