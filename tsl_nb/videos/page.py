"""The page of results, for a browser or a notebook.

The quickest way to see whether an answer is right is to watch it. Each moment is
a small film of its own, so it ends where the moment does, and the page holds
nothing else of the video. People share it, so it names no folder above the one
that was searched.
"""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape
from PIL.Image import Image

from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array
from tsl_nb.videos.clips import small_clips
from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.matches import Answer, Hit
from tsl_nb.videos.timeline import Stretch
from tsl_nb.videos.wording import MEANING, clock, legible

MAX_PLAYERS = 48
MAX_SECONDS = 240  # of all the players together: about 10 MB


@dataclass(frozen=True)
class Player:
    film: str
    poster: str
    seconds: float  # that it holds, from the start of the moment


def as_text(text: str) -> Markup:
    """Escaped text. Jupyter takes what lies between dollar signs for an equation."""
    return escape(legible(text)).replace("$", Markup("<span>$</span>"))


def outline(scores: Array, most: int = 400) -> str:
    """Scores as steps, in a box 1 wide and 1 high. A short peak keeps its height."""
    edges = np.linspace(0, len(scores), min(most, len(scores)) + 1).astype(int)
    heights = np.maximum.reduceat(scores, edges[:-1])
    steps = zip(1 - heights, edges[1:] / len(scores))
    return "M0 1" + "".join(f"V{y:.2f}H{x:.4f}" for y, x in steps) + "V1Z"


@cache
def template() -> Template:
    environment = Environment(
        loader=PackageLoader("tsl_nb.videos", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(clock=clock, as_text=as_text, outline=outline)
    return environment.get_template("results.html")


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def thumbnail(picture: Image) -> str:
    picture.thumbnail((400, 400))
    picture.save(data := io.BytesIO(), "JPEG")
    return data_url("image/jpeg", data.getvalue())


def longest(lengths: Sequence[float]) -> float:
    """How much of one moment may be held, if the short ones are held whole."""
    left = float(MAX_SECONDS)
    for done, length in enumerate(sorted(lengths)):
        if length > (share := left / (len(lengths) - done)):
            return share
        left -= length
    return MAX_SECONDS


def players(answers: Sequence[Answer]) -> dict[tuple[Path, Stretch], Player]:
    """A player for each moment; of too many, for the first of every answer."""
    ranked = [pair for a in answers for pair in enumerate(a.moments)]
    hits: list[Hit] = [h for _, h in sorted(ranked, key=lambda p: p[0])]
    hits = hits[:MAX_PLAYERS]
    most, made = longest([h.end - h.start for h in hits]), {}
    paths = dict.fromkeys(hit.path for hit in hits)
    for path in progress(paths, "previews", len(paths)):
        video = probe(path)
        spans = sorted({h[:2] for h in hits if h.path == path}, key=sum)
        posters = map(thumbnail, frames_at(video, (sum(s) / 2 for s in spans)))
        held = [(start, min(end, start + most)) for start, end in spans]
        for span, poster, film in zip(
            spans, posters, small_clips(video, held), strict=True
        ):
            made[path, span] = Player(
                data_url("video/mp4", film),
                poster,
                min(most, span[1] - span[0]),
            )
    return made


def render(
    answers: Sequence[Answer], gaps: Sequence[str], whole_page: bool
) -> str:
    return template().render(
        whole_page=whole_page,
        title=legible("; ".join(answer.query for answer in answers)),
        answers=answers,
        players=players(answers),
        gaps=gaps,
        meaning=MEANING,
    )
