"""`tsl compare` and `tsl failures`.

They import nothing heavy until they run, so that `--help` is quick.
"""

import io
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from tsl_nb.base.errors import InputError


@Parameter(name="*")
@dataclass(frozen=True)
class Where:
    """Where the true spans are.

    Parameters
    ----------
    annotations
        A file of the true spans, for prediction files or if a run's have moved.
    dataset
        A name or a folder, in place of that file. Default: the run's.
    features
        Which features of the data set: part of their name, or a path.
    fps
        The annotations count frames, at this rate.
    split
        val or test. Default: test, or val if test has no true spans.
    """

    annotations: Path | None = None
    dataset: str | None = None
    features: str | None = None
    fps: float | None = None
    split: str | None = None


def compare(
    *runs: str,
    vs: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    latex: bool = False,
    rule: Literal["strict", "inclusive"] = "strict",
    names: tuple[str, str] | None = None,
    changed: int = 5,
    where: Where | None = None,
) -> None:
    """Say whether B is better than A: the paired difference, with its interval.

    Parameters
    ----------
    runs
        A and B. Each is a run folder or a prediction file; or, for a group of
        seeds, a folder of runs or a pattern in quotation marks.
    vs
        B's seeds, when all that come before are A's.
    as_json
        Print everything as one JSON object.
    latex
        Print a booktabs table.
    rule
        A hit is IoU above the threshold, or at or above it, as in QVHighlights.
    names
        What to call A and B.
    changed
        How many sentences to list of those that B gains on, and loses on.
    """
    if as_json and latex:
        raise InputError("give --json or --latex, not both")
    if not (runs if vs else len(runs) == 2):
        raise InputError(
            f"give two runs or prediction files, not {len(runs)}. For groups "
            "of seeds, write: tsl compare A1 A2 A3 --vs B1 B2 B3"
        )
    from tsl_nb.analysis import comparing

    if latex and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding="utf-8"
        )  # as LaTeX reads, also on Windows
    a, b = (runs, vs) if vs else runs
    found = comparing.compare(
        a,
        b,
        rule=rule,
        names=names,
        changed=changed,
        **asdict(where or Where()),
    )
    print(
        found.json() if as_json else found.latex().rstrip() if latex else found
    )


def failures(
    run: str,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    html: Path | None = None,
    videos: Path | None = None,
    worst: int = 3,
    where: Where | None = None,
) -> None:
    """Say where a model fails: scores by kind of moment, errors, the worst cases.

    Parameters
    ----------
    run
        A run folder or a prediction file.
    as_json
        Print everything as one JSON object.
    html
        Also write this .html page, with frames of the worst cases.
    videos
        The folder of videos for those frames. Default: where tsl extract read.
    worst
        How many cases to list of each kind of error.
    """
    if videos and not html:
        raise InputError("--videos gives frames to a page: add --html PAGE")
    if html and not (
        html.suffix.lower() in (".html", ".htm") and html.parent.is_dir()
    ):
        raise InputError(
            f"{html}: the page must end in .html, in a folder that exists"
        )
    from tsl_nb.analysis import failing

    found = failing.failures(run, worst=worst, **asdict(where or Where()))
    print(found.json() if as_json else found, flush=True)
    if html:
        found.save_html(html, videos)
