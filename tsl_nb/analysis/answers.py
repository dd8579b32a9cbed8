"""Answers beside their true spans, whether a run or a prediction file gave them.

Neither holds the true spans, so those are read again from annotations or from a
data set. None of this needs torch.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.checks import check_splits
from tsl_nb.data.datasets import Dataset, open_dataset
from tsl_nb.data.labels import Record, Windows, has_several
from tsl_nb.data.records import Findings, repair
from tsl_nb.runs.pairing import Index, Key, key_of, pair
from tsl_nb.runs.predictions import Prediction, evaluate
from tsl_nb.task.metrics import MEASURES, Rule
from tsl_nb.task.spans import Array

IOU = MEASURES.index("mIoU")  # its column of the marks
SPLITS = ("test", "val", "test_iid")


@dataclass(frozen=True)
class Truth:
    """Sentences with their spans, and the data set if they are one's split."""

    records: list[Record]
    split: str | None = None
    dataset: Dataset | None = None

    @property
    def path(self) -> Path:
        """The file that they were read from."""
        return Path(self.records[0].place.partition(", ")[0])


@dataclass
class Data:
    """What the user has said of the data. Each data set is opened once."""

    annotations: str | Path | None = None
    dataset: str | Path | None = None
    features: str | None = None
    fps: float | None = None
    split: str | None = None
    rule: Rule = "strict"
    opened: dict[object, Dataset] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.annotations and self.dataset:
            raise InputError("give annotations or dataset, not both")
        if self.rule not in ("strict", "inclusive"):
            raise InputError(f"rule {self.rule!r} is not strict or inclusive")
        if self.split not in (None, *SPLITS):
            raise InputError(
                f"split {self.split!r} is not one of {', '.join(SPLITS)}"
            )

    def annotated(self, fps: float | None = None) -> Truth:
        """The annotations that were given. `fps` is a run's own."""
        path = Path(self.annotations or "").expanduser()
        records = read_annotations(path, self.fps or fps)
        return Truth(repair(records, "truth", Findings()))

    def open(
        self, name: str | Path, features: str | None, fps: float | None
    ) -> Dataset:
        """A data set, repaired. What would stop a new run need not stop us."""
        key = name, features, self.fps or fps
        if key not in self.opened:
            self.opened[key] = check_splits(open_dataset(*key))
        return self.opened[key]

    @cached_property
    def truths(self) -> list[Truth]:
        """The sentences that a prediction file may be about."""
        if not self.dataset:
            return [self.annotated()] if self.annotations else []
        dataset = self.open(self.dataset, self.features, None)
        splits = [self.split] if self.split else SPLITS
        found = [
            Truth(dataset.splits[split], split, dataset)
            for split in splits
            if any(r.spans for r in dataset.splits.get(split, ()))
        ]
        if not found:
            raise InputError(
                f"{self.dataset}: has no true spans in {' or '.join(splits)}"
            )
        return found


@dataclass(frozen=True)
class Origin:
    """What a run's folder says of its answers. A file says nothing."""

    settings: dict[str, Any] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)
    words: Collection[str] = ()
    blind: float | None = None  # the mIoU of the better blind baseline


@dataclass(frozen=True)
class Answers:
    """One seed's answers to the sentences that have true spans."""

    path: Path
    truth: Truth
    records: list[Record]  # in an order that depends on no file's
    first: list[Windows]  # the best answer, or none
    marks: Array  # (sentence, measure)
    unasked: set[Key]  # the sentences that it has no line for
    notes: list[str] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)


def identity(record: Record) -> tuple[Any, ...]:
    """What two sentences share if a score on one is a score on the other."""
    return *key_of(record), sorted(record.spans)


def in_order(records: list[Record]) -> list[int]:
    keys = [(identity(r), str(r.qid)) for r in records]
    return sorted(range(len(keys)), key=keys.__getitem__)


def mark(
    path: Path,
    lines: list[Prediction],
    truth: Truth,
    rule: Rule,
    whole: bool = True,
) -> Answers:
    """Mark as `tsl score` does; unless `whole`, only the sentences with a line."""
    findings = Findings()
    if not lines:
        raise InputError(f"{path}: holds no predictions")
    found = pair(lines, truth.records, truth.path, findings)
    pairs = [(r, w) for r, w in zip(truth.records, found) if r.spans]
    # An empty answer is a miss, but no line at all may mean another test.
    if unasked := {key_of(r) for r, windows in pairs if not windows}:
        index = Index(truth.records, truth.path)
        unasked -= {index.find(line)[0] for line in lines}
    if unasked and not whole:
        pairs = [(r, w) for r, w in pairs if key_of(r) not in unasked]
        asked = [r for r in truth.records if key_of(r) not in unasked]
        truth, unasked = replace(truth, records=asked), set()
    if not pairs:
        raise InputError(
            f"{truth.path}: has no start and end times to score {path} against"
        )
    pairs = [pairs[i] for i in in_order([r for r, _ in pairs])]
    records, answers = [r for r, _ in pairs], [w for _, w in pairs]
    marks, _ = evaluate(records, answers, rule, with_map=has_several(records))
    notes = []
    if empty := sum(not windows for windows in answers):
        notes.append(f"Sentences with no answer count as misses: {empty:,}.")
    if findings.lines("warning"):
        notes.append("Windows out of the order of score are taken as listed.")
    first = [windows[:1] for windows in answers]
    return Answers(path, truth, records, first, marks, unasked, notes)


def of_file(
    path: Path, lines: list[Prediction], truths: list[Truth], rule: Rule
) -> Answers:
    """A prediction file's answers, to the first of the `truths` that they fit."""
    errors = []
    for truth in truths:
        try:
            return mark(path, lines, truth, rule)
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    raise InputError(
        f"{path}: a prediction file holds no true spans. Give them with "
        "--annotations FILE, or --dataset NAME_OR_FOLDER"
    )
