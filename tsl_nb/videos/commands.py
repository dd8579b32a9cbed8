"""`tsl extract` and `tsl locate`.

They import nothing heavy until they run, so that `--help` is quick.
"""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tsl_nb.base.errors import InputError

if TYPE_CHECKING:
    from tsl_nb.videos.results import Results


def extract(
    videos: Path,
    out: Path,
    *,
    extractor: str | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> None:
    """Turn video files into features. Skips finished ones; fails at the end if any was broken.

    Parameters
    ----------
    videos
        A folder of videos, or one video.
    out
        The folder for the features.
    extractor
        An image-text model: a name on the Hugging Face hub, or a folder.
        Default: that of OUT, or google/siglip-base-patch16-224.
    fps
        Frames to sample in each second. Default: that of OUT, or 1.
    device
        auto, cpu, cuda or mps.
    """
    from tsl_nb.videos import extraction

    result = extraction.extract(videos, out, extractor, fps, device)
    print(
        f"{len(result.done)} extracted, {len(result.skipped)} done before, "
        f"{len(result.failed)} failed"
    )
    if result.failed:
        raise InputError(f"no features for {', '.join(result.failed)}")


@dataclass(frozen=True)
class Outputs:
    """What to do with the results of `tsl locate`."""

    as_json: bool
    as_csv: bool
    html: Path | None
    clips: Path | None
    timeline: Path | None

    def __post_init__(self) -> None:
        """A search can take hours, so what cannot be saved is refused first."""
        if self.as_json and self.as_csv:
            raise InputError("give --json or --csv, not both")
        for path, what, endings in (
            (self.html, "page", (".html", ".htm")),
            (self.timeline, "timeline", (".otio",)),
        ):
            if path and not (
                path.suffix.lower() in endings and path.parent.is_dir()
            ):
                raise InputError(
                    f"{path}: the {what} must end in {endings[0]}, in a "
                    "folder that exists"
                )
        if self.clips and self.clips.exists() and not self.clips.is_dir():
            raise InputError(f"{self.clips}: the clips need a folder")

    def give(self, results: Results) -> None:
        from tsl_nb.data.workspace import say

        if self.as_csv and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # also on Windows
        if self.as_json or self.as_csv:
            text = results.csv() if self.as_csv else results.json_lines()
            print(text, end="", flush=True)
            say(*results.remarks())
        else:
            print(results, flush=True)
        if self.html:
            results.save_html(self.html)
        if self.timeline:
            results.save_timeline(self.timeline)
        if self.clips:
            count = len(set(results.save_clips(self.clips)))
            say(f"{count} clip{'s' * (count != 1)} in {self.clips}")


def typed_lines() -> Iterator[str]:
    """What a person types, up to an empty line."""
    with suppress(ImportError):  # gives `input` a history, except on Windows
        import readline  # noqa: F401
    with suppress(EOFError):
        while line := input("> " * sys.stdout.isatty()).strip():
            # A terminal puts quotes round a file that is dropped on it.
            yield line[1:-1] if line[0] == line[-1] in "'\"" else line


def locate(
    video: Path,
    *sentences: str,
    every: Annotated[bool, Parameter(name="--all")] = False,
    nearest: bool = False,
    top_k: int = 5,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    as_csv: Annotated[bool, Parameter(name="--csv")] = False,
    html: Path | None = None,
    clips: Path | None = None,
    timeline: Path | None = None,
    run: Path | None = None,
    module: list[str] | None = None,
    extractor: str | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> None:
    """Find where each sentence happens in a video or a folder. Needs no training.

    Parameters
    ----------
    video
        A video file, or a folder with videos in or below it.
    sentences
        Each in quotation marks, or the name of a picture. With none, keep asking.
    every
        List every occurrence, in every video that matches.
    nearest
        Give the nearest moments, whether they match or not.
    top_k
        The most moments to give for a sentence in one video.
    as_json
        Print a line of JSON for each sentence and video, as tsl predict does.
    as_csv
        Print a row of CSV for each moment.
    html
        Also write this .html page, which plays the moments.
    clips
        Also write an MP4 of each moment into this folder.
    timeline
        Also write this .otio timeline, for a video editor.
    run
        Let this trained run answer, through the extractor that it was trained on.
    module
        The .py file or the importable module, if the run is of a model of your own.
    extractor
        An image-text model: a name on the Hugging Face hub, or a folder.
    fps
        Frames to sample in each second. Default: the run's, or 1.
    device
        auto, cpu, cuda or mps.
    """
    outputs = Outputs(as_json, as_csv, html, clips, timeline)
    if not (sentences or sys.stdin.isatty()):
        raise InputError("give at least one sentence")
    from tsl_nb.data.workspace import say
    from tsl_nb.runs.localizer import check_top_k
    from tsl_nb.videos.queries import as_queries
    from tsl_nb.videos.search import Search

    check_top_k(top_k)
    queries = as_queries(sentences) if sentences else []
    search = Search(video, run, extractor, fps, device, module)
    if queries:
        return outputs.give(search.find(queries, top_k, every, nearest))
    search.prepare()
    say("Type a sentence, or the name of a picture. An empty line ends.")
    for line in typed_lines():
        try:
            outputs.give(search.find(as_queries(line), top_k, every, nearest))
        except InputError as error:
            say(str(error))
