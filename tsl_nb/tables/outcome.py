"""What a table found.

An `Outcome` holds every seed's scores and each claim's gain, in a few kilobytes
of JSON. It names no path of the user's and holds nothing about any one
sentence, so it can be shared where the data cannot.
"""

import statistics
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, computed_field

from tsl_nb.data.files import read_json
from tsl_nb.tables.table import Claim, Table
from tsl_nb.training.recipes import Values

type Scores = dict[str, float]

CROSS_VALIDATION = "cross-validation over train and val"  # in place of a split


class Exam(NamedTuple):
    """What a row was scored on. Only rows with equal exams can be compared."""

    split: str
    sentences: str  # a hash of them and their spans


class Gain(BaseModel):
    """By how much mIoU one row beat another, with a 95% interval."""

    claim: Claim
    mean: float
    low: float
    high: float
    covers: Literal["videos", "seeds", "videos and seeds"]  # whose luck
    sentences: int | None = None
    videos: int | None = None


class Outcome(BaseModel):
    """A table, and what came of running it."""

    table: Table
    given: Values = {}  # the settings that override the table's
    # By setting: the rows that kept their own value.
    overruled: dict[str, list[str]] = {}
    departures: list[str] = []  # from a published recipe, in words
    split: str = "test"  # "test or val", if the rows differ in that
    folds: dict[str, int] = {}  # by row, of those that were cross-validated
    exams: dict[str, Exam] = {}  # by row
    same: list[list[str]] = []  # rows that are one and the same run
    generated: bool = False  # whether any score is on generated videos
    scores: dict[str, list[Scores]] = {}  # by row: one for each finished seed
    blind: dict[str, Scores] = {}
    blind_exams: dict[str, Exam] = {}
    to_beat: Scores = {}  # by row: the mIoU of its best blind baseline
    gains: list[Gain] = []
    failures: dict[str, str] = {}  # by row

    @classmethod
    def load(cls, path: str | Path) -> Outcome:
        return cls(**read_json(Path(path)))

    def values(self, row: str, measure: str) -> list[float]:
        return [s[measure] for s in self.scores.get(row, []) if measure in s]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def did_not_train(self) -> list[str]:
        """The rows whose mean mIoU is no higher than a blind baseline's."""
        to_beat = self.to_beat
        # Version 0.2 does not say whose the baselines are, if there are several pairs.
        if not to_beat and 0 < len(self.blind) <= 2:
            best = max(scores["mIoU"] for scores in self.blind.values())
            to_beat = dict.fromkeys(self.scores, round(best, 3))
        return [
            row
            for row, blind in to_beat.items()
            if statistics.mean(self.values(row, "mIoU")) <= blind
        ]
