"""`tsl extract` and `tsl locate`.

They import nothing heavy until they run, so that `--help` is quick.
"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tsl_nb.base.errors import InputError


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


def locate(
    video: Path,
    *sentences: str,
    run: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    html: Path | None = None,
    top_k: int = 5,
    extractor: str | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> None:
    """Find when each sentence happens in a video file. Needs no training.

    Parameters
    ----------
    video
        A video file.
    sentences
        One or more, each in quotation marks.
    run
        Let this trained run answer, through the extractor that it was trained on.
    as_json
        Print a line of JSON for each sentence, as tsl predict does.
    html
        Also write this .html page, with a player, timelines and thumbnails.
    top_k
        How many moments to give for each sentence.
    extractor
        An image-text model: a name on the Hugging Face hub, or a folder.
    fps
        Frames to sample in each second. Default: the run's, or 1.
    device
        auto, cpu, cuda or mps.
    """
    # A search can take minutes, so a page that cannot be saved is refused first.
    if html and not (
        html.suffix.lower() in (".html", ".htm") and html.parent.is_dir()
    ):
        raise InputError(
            f"{html}: the page must end in .html, in a folder that exists"
        )
    from tsl_nb.data.workspace import say
    from tsl_nb.videos import search
    from tsl_nb.videos.results import missing_text

    results = search.locate(
        video, sentences, run, top_k, extractor, fps, device
    )
    print(results.json_lines() if as_json else f"{results}\n", end="")
    if as_json and results.missing:
        say(f"{video.name}: {missing_text(results.missing)}")
    if html:
        results.save_html(html)
