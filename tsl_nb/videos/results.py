"""The answers of a search, for programs, terminals, spreadsheets and editors."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.files import write_json, write_text
from tsl_nb.data.labels import Record
from tsl_nb.data.workspace import progress
from tsl_nb.runs.predictions import prediction_line
from tsl_nb.videos.clips import save_clips
from tsl_nb.videos.editors import timeline
from tsl_nb.videos.matches import Answer, Hit, Searched
from tsl_nb.videos.page import render
from tsl_nb.videos.wording import MEANING, clock, legible, missing_text


def as_cell(text: str) -> str:
    """Text that a spreadsheet will take neither for a formula nor for a number.

    Where the list separator is a semicolon, a new cell may begin after one.
    """
    text = re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", legible(text))
    is_plain = text.startswith("'") or any(map(str.isalpha, text))
    return text if is_plain else f"'{text}"


class Results(list[list[Hit]]):
    """For each query, its moments: video by video, and the best first."""

    def __init__(
        self,
        answers: Sequence[Answer],
        videos: Sequence[Searched],
        folder: Path | None = None,
        failed: Sequence[str] = (),
    ) -> None:
        super().__init__(answer.moments for answer in answers)
        self.answers, self.videos = answers, videos
        self.folder = folder  # as it was given; None if one file was searched
        self.failed = list(failed)  # names of files that could not be read
        self.duration = sum(video.duration for video in videos)
        self.missing = [] if folder else videos[0].missing

    def gaps(self) -> list[str]:
        """What could not be searched."""
        lines = [
            f"{v.name}: {missing_text(v.missing)}"
            for v in self.videos
            if v.missing
        ]
        lines += [f"{name}: could not be read" for name in self.failed]
        return list(map(legible, lines))

    def remarks(self) -> list[str]:
        """What the table says, and JSON and CSV have no place for."""
        said = [a for a in self.answers if a.remark]
        return [f"{legible(a.query)}: {a.remark}" for a in said] + self.gaps()

    def table(self) -> str:
        lines = []
        for answer in self.answers:
            lines.append(legible(answer.query))
            lines += [f"     {answer.remark}"] * bool(answer.remark)
            lines += [
                f"{rank:>3}. {clock(m.start):>9} to {clock(m.end):<9} score {m.score:.2f}"
                + f"  {legible(m.video.name)}" * bool(self.folder)
                for rank, m in enumerate(answer.moments, start=1)
            ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return "\n".join([self.table(), *self.gaps(), MEANING])

    def json_lines(self) -> str:
        """The format of prediction files. A folder's lines also have `path`."""

        def line(qid: int, video: Searched, moments: list[Hit]) -> str:
            query = self.answers[qid].query
            record = Record(qid, video_key(video.name), query)
            text = prediction_line(record, moments)
            if self.folder is None:
                return text
            place = {"path": str(self.folder / video.name)}
            return json.dumps(json.loads(text) | place) + "\n"

        if self.folder is None:
            return "".join(
                line(qid, self.videos[0], moments)
                for qid, moments in enumerate(self)
            )
        return "".join(
            line(qid, match.video, match.moments)
            for qid, answer in enumerate(self.answers)
            for match in answer.matches
        )

    def titled(self) -> list[tuple[str, Hit]]:
        return [(a.query, hit) for a in self.answers for hit in a.moments]

    def csv(self) -> str:
        """A row for each moment, in the columns of a label file."""
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(["video", "sentence", "start", "end", "score"])
        writer.writerows(
            [as_cell(hit.video.name), as_cell(query), *hit]
            for query, hit in self.titled()
        )
        # Excel garbles accents without a byte-order mark.
        return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()

    def save_clips(self, folder: str | Path) -> list[Path]:
        """Write an MP4 of each moment, with its sound. Returns them in order."""
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        wanted = defaultdict[Path, list[tuple[str, float, float]]](list)
        for query, hit in self.titled():
            wanted[hit.path].append((query, hit.start, hit.end))
        saved = {
            path: iter(save_clips(path, wanted[path], folder))
            for path in progress(wanted, "videos cut", len(wanted))
        }
        return [next(saved[hit.path]) for _, hit in self.titled()]

    def save_timeline(self, path: str | Path) -> None:
        """Write the moments end to end, as an .otio file that names the videos."""
        titled = [(legible(query), hit) for query, hit in self.titled()]
        write_json(Path(path).expanduser(), timeline(titled))

    def html(self, whole_page: bool) -> str:
        """Each moment as a small player, under a strip of its video's scores."""
        return render(self.answers, self.gaps(), whole_page)

    def _repr_html_(self) -> str | None:
        try:
            return self.html(whole_page=False)
        except InputError:  # a video has gone: the notebook shows the table
            return None

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file. It holds the moments."""
        write_text(Path(path).expanduser(), self.html(whole_page=True))
