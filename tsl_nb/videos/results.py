import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

from PIL.Image import Image

from tsl_nb.data.files import write_text
from tsl_nb.runs.predictions import prediction_lines
from tsl_nb.task.labels import Record
from tsl_nb.training.predictor import Moment
from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.previews import encode, preview_times, timed_frames

MEANING = (
    "Scores rank the moments of one sentence, from 0 to 1. They are not the chance "
    "that it happens: the best moment is returned even when nothing matches."
)


def clock(seconds: float) -> str:
    """Such as 1:05.2, or 1:00:05.2."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


STYLE = """<style>
.tsl {font: 15px system-ui, sans-serif; max-width: 860px}
.tsl video {max-width: 100%; max-height: 320px; background: black}
.tsl h3 {margin: 18px 0 6px; font-size: 1.1em; overflow-wrap: anywhere}
.tsl .line {position: relative; height: 22px; background: #8883}
.tsl .ends {display: flex; justify-content: space-between; font-size: 12px}
.tsl button {font: inherit; color: inherit; border: 0; padding: 0; cursor: pointer}
.tsl .line button {position: absolute; height: 100%; min-width: 4px; background: #0072B2}
.tsl .card {background: none; margin: 6px 8px 0 0; font-size: 13px; text-align: left}
.tsl .card img {display: block; margin: 0}
</style>"""


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def thumbnail(picture: Image) -> str:
    picture.thumbnail((160, 120))
    picture.save(data := io.BytesIO(), "JPEG")
    return data_url("image/jpeg", data.getvalue())


def section(
    sentence: str,
    moments: list[Moment],
    images: dict[float, str],
    duration: float,
) -> str:
    """A heading, a timeline and a card for each moment."""
    bars, cards = [], []
    for rank, (start, end, score) in enumerate(moments, start=1):
        label = f"{clock(start)} to {clock(end)}"
        seek = f"v.currentTime = {start}; v.scrollIntoView({{block: 'nearest'}}); v.play()"
        seek = f"onclick=\"const v = this.closest('.tsl').querySelector('video'); {seek}\""
        place = f"left: {start / duration:.3%}; width: {(end - start) / duration:.3%}"
        shade = f"opacity: {1 if rank == 1 else 0.15 + 0.5 * score:.2f}"
        bars.append(
            f'<button {seek} title="{label}" style="{place}; {shade}"></button>'
        )
        image = f'<img src="{images[(start + end) / 2]}" alt="The middle of moment {rank}">'
        cards.append(
            f'<button class="card" {seek}>{image}{rank}. {label}<br>score {score:.2f}</button>'
        )
    return (
        f'<h3>{escape(sentence)}</h3><div class="line">{"".join(reversed(bars))}</div>'
        f'<div class="ends"><span>0:00</span><span>{clock(duration)}</span></div>{"".join(cards)}'
    )


class Results(list[list[Moment]]):
    """For each sentence, its moments in one video, best first."""

    def __init__(
        self,
        video: Path,
        duration: float,
        sentences: Sequence[str],
        moments: list[list[Moment]],
    ) -> None:
        super().__init__(moments)
        self.video = video.absolute()
        self.duration = duration
        self.sentences = sentences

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
        return "\n".join([*lines, MEANING])

    def json_lines(self) -> str:
        """The format of prediction files."""
        records = [
            Record(qid, self.video.stem, s)
            for qid, s in enumerate(self.sentences)
        ]
        return prediction_lines(records, self)

    def _repr_html_(self) -> str:
        video = probe(self.video)
        every = [m for moments in self for m in moments]
        middles = sorted({(m.start + m.end) / 2 for m in every})
        images = dict(zip(middles, map(thumbnail, frames_at(video, middles))))
        film = encode(
            timed_frames(video, preview_times(video.duration, every))
        )
        parts = [
            section(s, m, images, self.duration)
            for s, m in zip(self.sentences, self)
        ]
        # Jupyter would take the text between two dollar signs for an equation.
        return (
            f'{STYLE}<div class="tsl tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(self.video.name)}</p>"
            f'<video controls muted src="{data_url("video/mp4", film)}"></video>'
            f"{''.join(parts)}<p>{MEANING}</p></div>"
        ).replace("$", "<span>$</span>")

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file. It holds part of the video."""
        head = '<!doctype html><html lang="en"><meta charset="utf-8">'
        head += '<meta name="viewport" content="width=device-width">'
        title = f"<title>{escape(self.video.name)}</title>"
        write_text(Path(path).expanduser(), head + title + self._repr_html_())
