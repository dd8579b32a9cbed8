"""What a search finds: for each query, some videos, and in each some moments."""

from dataclasses import dataclass
from pathlib import Path

from tsl_nb.task.spans import Array
from tsl_nb.training.predictor import Moment
from tsl_nb.videos.timeline import Stretch


@dataclass(frozen=True)
class Searched:
    """A video that was searched."""

    path: Path
    name: str  # below the folder, and so fit to be shown to others
    duration: float
    missing: list[Stretch]  # seconds that could not be read


class Hit(Moment):
    """A moment that knows its video. It unpacks and compares as a `Moment`."""

    video: Searched

    @classmethod
    def of(cls, video: Searched, moment: Moment) -> Hit:
        hit = cls(*moment)
        hit.video = video
        return hit

    @property
    def path(self) -> Path:
        return self.video.path


@dataclass(frozen=True)
class Match:
    """One query in one video."""

    video: Searched
    moments: list[Hit]  # best first
    scores: Array  # of each row of its features


@dataclass(frozen=True)
class Answer:
    """One query in all the videos."""

    query: str  # a sentence, or a picture's name
    matches: list[Match]  # best first
    best: float  # the highest score of any frame
    cut_off: float  # the least score that is a match, in this footage
    unlisted: int = 0  # further videos that match
    untested: str = ""  # why nothing could be refused, if so

    @property
    def moments(self) -> list[Hit]:
        return [hit for match in self.matches for hit in match.moments]

    @property
    def remark(self) -> str:
        """What a person must know beside the moments."""
        if self.untested:
            return f"These are the nearest moments, match or not: {self.untested}."
        if self.best < self.cut_off and self.matches:
            return "Nothing matches. These are the nearest moments."
        if self.best < self.cut_off:
            return (
                f"Nothing matches: the best frame scores {self.best:.2f}, and "
                f"needs {self.cut_off:.2f}. --nearest shows it anyway."
            )
        if self.unlisted:
            return (
                f"Videos that match too: {self.unlisted:,}. --all lists them."
            )
        return ""
