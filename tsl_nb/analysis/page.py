"""A model's failures as one page, with frames where the videos are to hand.

People share it, so it names no folder. It has no script, and needs no other file.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from tsl_nb.analysis.failing import Case, Failures
from tsl_nb.analysis.wording import times
from tsl_nb.base.errors import InputError
from tsl_nb.base.ids import video_key
from tsl_nb.data import pixels
from tsl_nb.data.features import Store
from tsl_nb.data.joined import stores_in
from tsl_nb.data.labels import Span
from tsl_nb.data.places import without_places
from tsl_nb.data.shapes import ShapesStore
from tsl_nb.data.workspace import progress, say
from tsl_nb.task import scenes
from tsl_nb.task.spans import iou
from tsl_nb.videos.frames import frames_at, probe, video_files
from tsl_nb.videos.notes import Note
from tsl_nb.videos.page import thumbnail
from tsl_nb.videos.wording import legible

STILLS = 4  # of a span
MOST_CASES = 60  # with frames: about 8 MB

type Pictures = Iterator[Image.Image]
type Camera = Callable[[Case, list[float]], Pictures]


@dataclass(frozen=True)
class Shown:
    """A case's frames, as (time, picture) by row; or why it has none."""

    rows: dict[str, list[tuple[float, str]]] = field(default_factory=dict)
    why_not: str = ""


def extracted_from(store: Store | None, key: str) -> Path | None:
    """The video that `tsl extract` read, if it is still there."""
    for part in stores_in(store) if store and key in store else ():
        features = Path(part.place(key))
        note = Note.beside(features)
        path = note.source.path(features) if note else None
        if (
            note
            and path
            and path.is_file()
            and path.stat().st_size == note.source.size
        ):
            return path
    return None


def generated_frames(case: Case, moments: list[float]) -> Pictures:
    film = pixels.render(scenes.write_scene(case.video))
    for time in moments:
        frame = film[min(int(time * scenes.FPS), len(film) - 1)]
        yield Image.fromarray(frame.repeat(4, 0).repeat(4, 1))


def camera_for(store: Store | None, videos: str | Path | None) -> Camera:
    """What takes a case's frames. An id is looked up, and never joined to a path."""
    if isinstance(store, ShapesStore) and not videos:
        return generated_frames
    found = video_files(Path(videos).expanduser()) if videos else {}
    files = {video_key(name): path for name, path in found.items()}
    measured = cache(probe)

    def take(case: Case, moments: list[float]) -> Pictures:
        key = video_key(case.video)
        path = files.get(key) if videos else extracted_from(store, key)
        if path is None:
            return
        video, stated = measured(path), case.duration
        if stated and abs(video.duration - stated) > max(2, 0.05 * stated):
            raise InputError(
                f"{path.name} lasts {video.duration:.1f} s, and the annotations "
                f"say {stated:.1f} s"
            )
        with closing(frames_at(video, moments)) as frames:
            yield from frames

    return take


def nearest_truth(case: Case) -> Span:
    """The true span that the answer overlaps most, or else lies nearest."""
    truths, answer = np.array(case.truth), np.array(case.answer or (0, 0))
    apart = np.abs(truths - answer).sum(axis=1)
    return case.truth[np.lexsort([apart, -iou(truths, answer)])[0]]


def show(case: Case, camera: Camera) -> Shown:
    """Frames from the true span and from the answer. A bad video stops nothing."""
    spans = {"truth": nearest_truth(case), "answer": case.answer}
    shares = (np.arange(STILLS) + 0.5) / STILLS
    rows = {
        row: (span[0] + shares * (span[1] - span[0]))
        .clip(0, case.duration)
        .tolist()
        for row, span in spans.items()
        if span
    }
    moments = sorted({time for row in rows.values() for time in row})
    try:
        taken = dict(zip(moments, map(thumbnail, camera(case, moments))))
    except InputError as error:
        return Shown(why_not=without_places(str(error)))
    if not taken:
        return Shown()
    return Shown({k: [(t, taken[t]) for t in row] for k, row in rows.items()})


def extent(span: Span, case: Case) -> str:
    """Where a span lies along its video's strip, as CSS."""
    ends = [end for _, end in (*case.truth, case.answer or (0, 0))]
    whole = case.duration or max(ends) or 1
    start, end = np.clip(np.divide(span, whole), 0, 1)
    return f"left: {start:.2%}; width: {max(end - start, 0):.2%}"


def render(found: Failures, videos: str | Path | None) -> str:
    # The worst of every kind come first, in case that the page fills up.
    ranked = [
        pair for cases in found.worst.values() for pair in enumerate(cases)
    ]
    cases = [case for _, case in sorted(ranked, key=lambda pair: pair[0])]
    camera, some = camera_for(found.store, videos), cases[:MOST_CASES]
    shown = {
        id(c): show(c, camera) for c in progress(some, "frames", len(some))
    }
    framed, remark = sum(bool(each.rows) for each in shown.values()), ""
    if framed < len(cases):
        remark = f"{framed} of the {len(cases)} cases have frames. "
        if framed == MOST_CASES:
            remark += "A page holds no more."
        else:
            remark += "--videos FOLDER says where the videos are, named by their ids."
        say(remark)
    environment = Environment(
        loader=PackageLoader("tsl_nb.analysis", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(legible=legible, times=times, extent=extent)
    return environment.get_template("page.html").render(
        found=found,
        frames_of=lambda case: shown.get(id(case), Shown()),
        remark=remark,
    )
