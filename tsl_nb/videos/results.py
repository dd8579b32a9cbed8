"""The answers of a search: a list for programs, a table for terminals, and a player.

The quickest way to see whether an answer is right is to watch it. The page needs
no other file, and names the video without its folder, since people share it.
"""

import base64
import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape
from PIL.Image import Image

from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data.files import write_text
from tsl_nb.data.labels import Record
from tsl_nb.runs.predictions import prediction_lines
from tsl_nb.training.predictor import Moment
from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.previews import encode, preview_times, timed_frames
from tsl_nb.videos.timeline import Stretch

MEANING = (
    "Scores rank the moments of one sentence, from 0 to 1. They are not the chance "
    "that it happens: the best moment is returned even when nothing matches."
)


def clock(seconds: float) -> str:
    """Such as 1:05.2, or 1:00:05.2."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def missing_text(missing: Sequence[Stretch]) -> str:
    """Which seconds of a video could not be read."""
    some = ", ".join(f"{start:g} to {end:g} s" for start, end in missing[:20])
    more = f" and {len(missing) - 20} more stretches" * (len(missing) > 20)
    return f"missing (damaged or cut off): {some}{more}" if missing else ""


def without_maths(text: str) -> Markup:
    """Escaped text. Jupyter takes what lies between dollar signs for an equation."""
    return escape(text).replace("$", Markup("<span>$</span>"))


@cache
def template() -> Template:
    environment = Environment(
        loader=PackageLoader("tsl_nb.videos", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(clock=clock, without_maths=without_maths)
    return environment.get_template("results.html")


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def thumbnail(picture: Image) -> str:
    picture.thumbnail((160, 120))
    picture.save(data := io.BytesIO(), "JPEG")
    return data_url("image/jpeg", data.getvalue())


class Results(list[list[Moment]]):
    """For each sentence, its moments in one video, best first."""

    def __init__(
        self,
        video: Path,
        duration: float,
        sentences: Sequence[str],
        moments: list[list[Moment]],
        missing: Sequence[Stretch] = (),
    ) -> None:
        super().__init__(moments)
        self.video = video.absolute()
        self.duration = duration
        self.sentences = sentences
        self.missing = list(missing)  # seconds that could not be read

    def __repr__(self) -> str:
        lines = []
        for sentence, moments in zip(self.sentences, self):
            lines.append(
                "".join(c if c.isprintable() else " " for c in sentence)
            )
            lines += [
                f"{rank:>3}. {clock(m.start):>9} to {clock(m.end):<9} score {m.score:.2f}"
                for rank, m in enumerate(moments, start=1)
            ]
        if self.missing:
            lines.append(missing_text(self.missing))
        return "\n".join([*lines, MEANING])

    def json_lines(self) -> str:
        """The format of prediction files."""
        records = [
            Record(qid, video_key(self.video.name), s)
            for qid, s in enumerate(self.sentences)
        ]
        return prediction_lines(records, self)

    def html(self, whole_page: bool) -> str:
        """A player, and a timeline and thumbnails for each sentence."""
        video = probe(self.video)
        every = [m for moments in self for m in moments]
        middles = sorted({(m.start + m.end) / 2 for m in every})
        times = preview_times(video.duration, every)
        return template().render(
            whole_page=whole_page,
            # A name on the disk need not be valid Unicode.
            name=self.video.name.encode(errors="replace").decode(),
            film=data_url("video/mp4", encode(timed_frames(video, times))),
            images=dict(
                zip(middles, map(thumbnail, frames_at(video, middles)))
            ),
            answers=zip(self.sentences, self),
            duration=self.duration,
            missing=missing_text(self.missing),
            meaning=MEANING,
        )

    def _repr_html_(self) -> str | None:
        try:
            return self.html(whole_page=False)
        except InputError:  # the video has gone: the notebook shows the table
            return None

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file. It holds part of the video."""
        write_text(Path(path).expanduser(), self.html(whole_page=True))
