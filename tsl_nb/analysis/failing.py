"""Where a model fails: its scores by kind of moment, and its worst answers."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from tsl_nb.analysis import sources
from tsl_nb.analysis.answers import IOU, Answers, Data
from tsl_nb.analysis.groupings import groupings, known_words, unknown_words
from tsl_nb.analysis.wording import (
    aligned,
    check_count,
    generated,
    scope,
    split_of,
    times,
)
from tsl_nb.base.errors import InputError
from tsl_nb.data.features import Store
from tsl_nb.data.files import write_text
from tsl_nb.data.labels import Record, Span, Windows
from tsl_nb.runs.mistakes import BAD_LABEL, KINDS, RIGHT, mistakes, shares
from tsl_nb.tables.gains import FEWEST_VIDEOS
from tsl_nb.task.metrics import intervals, summarise
from tsl_nb.task.spans import Array
from tsl_nb.videos.wording import legible

MEANING = (
    f"Percentages. An interval is of mIoU, and needs {FEWEST_VIDEOS} videos.",
    "A first answer is right if its IoU is above 0.5. Otherwise it is too long "
    "if it holds over two thirds of the moment, too short if over two thirds of "
    "it lie in the moment, and else in the wrong place.",
)


@dataclass(frozen=True)
class Group:
    """Some sentences, and how they were answered."""

    sentences: int
    videos: int
    scores: dict[str, float]
    interval: list[float] | None  # of mIoU, at 95%; none from a few videos
    errors: dict[str, float]  # the percentage of each kind of first answer


@dataclass(frozen=True)
class Case:
    """One bad answer."""

    sentence: str
    video: str
    duration: float | None
    truth: tuple[Span, ...]
    answer: Span | None
    iou: float
    unknown_words: list[str]

    def __str__(self) -> str:
        answer = times([self.answer] if self.answer else [])
        where = f"{self.video}: true {times(self.truth)}; answer {answer}"
        first = f"  IoU {self.iou:.2f}  {self.sentence}"
        return f"{legible(first)}\n{'':12}{legible(where)}"


@dataclass(frozen=True, repr=False)
class Failures:
    """One model's scores and errors, in all and by group, and its worst cases."""

    name: str
    split: str | None
    overall: Group
    by: dict[str, dict[str, Group]]  # by way of dividing, and then by group
    worst: dict[str, list[Case]]  # by kind of error
    unknown_words: dict[str, int]  # the commonest, with their sentences
    notes: list[str]
    store: Store | None = field(
        default=None, compare=False
    )  # knows the videos

    @property
    def scope(self) -> str:
        return scope(self.overall.sentences, self.overall.videos, self.split)

    def headings(self) -> list[str]:
        precision = ["mAP"] * ("mAP" in self.overall.scores)
        kinds = self.overall.errors
        return ["sentences", "mIoU", "95% interval", *precision, *kinds]

    def cells(self, group: Group) -> list[str]:
        """A group's figures, under `headings`."""
        errors = dict.fromkeys(self.overall.errors, 0.0) | group.errors
        found = {k: f"{v:.1f}" for k, v in (group.scores | errors).items()}
        found["sentences"] = f"{group.sentences:,}"
        found["95% interval"] = " to ".join(
            f"{end:.1f}" for end in group.interval or ()
        )
        return [found[heading] for heading in self.headings()]

    def __repr__(self) -> str:
        rows = [["", *self.headings()], ["all", *self.cells(self.overall)]]
        for way, groups in self.by.items():
            rows.append([way, *[""] * len(self.headings())])
            rows += [[f"  {k}", *self.cells(g)] for k, g in groups.items()]
        return "\n\n".join([
            f"{legible(self.name)}: {self.scope}",
            aligned(rows),
            "\n".join(map(legible, self.notes)),
            *(
                "\n".join([f"Worst of {kind}:", *map(str, cases)])
                for kind, cases in self.worst.items()
            ),
        ])  # fmt: skip

    def json(self) -> str:
        """Everything, as one object."""
        found = asdict(replace(self, store=None))
        del found["store"]
        return json.dumps(found)

    def save_html(
        self, path: str | Path, videos: str | Path | None = None
    ) -> None:
        """Write one page that needs no other file, with frames of the worst cases.

        They come from the folder `videos`, or from where `tsl extract` read.
        """
        from tsl_nb.analysis.page import render

        write_text(Path(path).expanduser(), render(self, videos))


def group_of(marks: Array, videos: Array, kinds: Array) -> Group:
    count = len(set(videos))
    bounds = (
        intervals(marks, videos.tolist()) if count >= FEWEST_VIDEOS else {}
    )
    return Group(
        len(marks),
        count,
        summarise(marks),
        bounds.get("mIoU"),
        shares(kinds.tolist()),
    )


def gap(record: Record, first: Windows) -> float:
    """The seconds between an answer and the nearest true span."""
    apart = (max(a - w[1], w[0] - b) for a, b in record.spans for w in first)
    return max(0, min(apart, default=0))


def worst_cases(
    found: Answers, kinds: Array, unknown: list[list[str]], count: int
) -> dict[str, list[Case]]:
    """The lowest IoUs of each kind of error; of equal ones, the farthest off."""
    ious, records, first = (
        found.marks[:, IOU].tolist(),
        found.records,
        found.first,
    )

    def case(row: int) -> Case:
        r, answer = (
            records[row],
            next(((w[0], w[1]) for w in first[row]), None),
        )
        return Case(
            r.sentence,
            r.video,
            r.duration,
            r.spans,
            answer,
            ious[row],
            unknown[row],
        )

    def badness(row: int) -> tuple[float, float]:
        return ious[row], -gap(records[row], first[row])

    rows = {
        kind: sorted(np.flatnonzero(kinds == kind).tolist(), key=badness)[
            :count
        ]
        for kind in KINDS
        if kind not in (RIGHT, BAD_LABEL)
    }
    return {kind: [*map(case, some)] for kind, some in rows.items() if some}


def failures(
    run: sources.Source,
    *,
    annotations: str | Path | None = None,
    dataset: str | Path | None = None,
    features: str | None = None,
    fps: float | None = None,
    split: str | None = None,
    worst: int = 3,
) -> Failures:
    """Break down the scores and the errors of a run, or of a prediction file.

    The true spans come from `annotations`, from `dataset`, or else from the run's
    own data. `worst` is how many cases to list of each kind of error.
    """
    check_count("worst", worst)
    path, *others = sources.members(run)
    if others:
        raise InputError(f"{run}: names several. Give one, such as {path}")
    data = Data(annotations, dataset, features, fps, split)
    found = sources.read([path], data)[path]
    records, marks = found.records, found.marks
    kinds = np.array(mistakes(records, found.first))
    videos = np.array([record.key for record in records])
    known, how_known = known_words(found)
    unknown = [unknown_words(record, known) for record in records]
    common = Counter(word for words in unknown for word in words).most_common(
        10
    )
    if common:
        how_known += f" The commonest: {', '.join(w for w, _ in common)}."
    ways = groupings(records, None if known is None else unknown)
    return Failures(
        sources.name_of([path]),
        split_of(found),
        group_of(marks, videos, kinds),
        {
            way: {
                name: group_of(marks[mask], videos[mask], kinds[mask])
                for name, mask in groups.items()
            }
            for way, groups in ways.items()
        },
        worst_cases(found, kinds, unknown, worst),
        dict(common),
        [*MEANING, how_known, *found.notes, *generated(found)],
        found.truth.dataset.store if found.truth.dataset else None,
    )
