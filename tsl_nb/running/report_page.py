"""A run's report, as it stands at the top of `train.ipynb`.

The parameter cell has to run before the training, and a reader wants the verdict
before a hundred parameters. So the first cell keeps places free, and the last
fills them. Converted to HTML, the notebook shows the report alone.
"""

import html
from collections.abc import Collection
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from IPython.display import display

from tsl_nb.analysis.wording import times
from tsl_nb.running import report
from tsl_nb.running.config import describe
from tsl_nb.running.sketch import portable
from tsl_nb.runs.folders import Run
from tsl_nb.runs.settings import configure
from tsl_nb.tables.gains import short

type Part = str | go.Figure | None  # HTML, a figure, or an empty place

PLACES = 11
# nbconvert turns a cell's tags into classes. Jupyter does not, and hides nothing.
STYLE = """<style>
.celltag_parameters, .celltag_injected-parameters, .celltag_machinery,
body.jp-Notebook .jp-InputPrompt,
.celltag_report :is(.jp-Cell-inputWrapper, .jp-OutputPrompt) { display: none !important; }
.tsl-report { max-width: 46rem; }
.tsl-report .wide { overflow-x: auto; contain: inline-size; }
.tsl-report table { margin-left: 0; table-layout: auto; }
.tsl-report pre { white-space: pre; margin: 0.5em 0; font-family: monospace !important; }
.tsl-report summary { cursor: pointer; margin-top: 0.8em; }
</style>"""
# Their defaults are the same on any data, so we can tell when they were given in vain.
FIXED = ("model", "dataset", "preset", "seed", "device")


def tag(name: str, *texts: str) -> str:
    """An element for each text, which stays text."""
    return "".join(f"<{name}>{html.escape(text)}</{name}>" for text in texts)


def wide(markup: str) -> str:
    return f'<div class="wide">{markup}</div>'


def listing(lines: list[str]) -> str:
    return wide(tag("pre", "\n".join(lines)))


def folded(title: str, markup: str) -> str:
    return f"<details>{tag('summary', title)}{markup}</details>"


def opening(run: Run) -> str:
    """The verdict, and what was trained on what."""
    headline, *reasons = report.verdict(run.metrics)
    trained = f"{run.config.model}, preset {run.config.preset}, size {run.config.size}"
    return (
        STYLE
        + tag("h2", headline)
        + tag(
            "p",
            " ".join([*reasons, *report.cautions(run)]),
            f"Model: {trained}.",
        )
    )


def scores(run: Run) -> str:
    table = report.score_table(run).rename(columns=short)
    return wide(table.to_html(na_rep="", border=0)) + tag(
        "p",
        "Percentages; a hit is an IoU above the threshold. The constant window and "
        "sentence only guessers never see the video. Shuffled clips is this model "
        "on videos whose clips are out of order.",
        *report.errors_note(run.metrics),
    )


def examples(run: Run) -> str:
    """What the figure of the examples has to cut short."""
    rows = {
        number: {
            "Sentence": e["sentence"],
            "Video": e["video"],
            "Truth": times(e["truth"]),
            "Answer": times([e["answer"]]),
        }
        for number, e in enumerate(run.report["examples"], start=1)
    }
    table = pd.DataFrame(rows).T.to_html(border=0)
    return folded("Their sentences and times", wide(table)) if rows else ""


def changed(run: Run, given: Collection[str]) -> set[str]:
    """The settings that were given, unless they only repeat a default."""
    usual = configure({})
    return set(given) - {
        name
        for name in FIXED
        if getattr(run.config, name) == getattr(usual, name)
    }


def settings(run: Run, given: Collection[str]) -> str:
    """The changed settings, with the others and the data's findings folded."""
    names, lines = changed(run, given), describe(run.config).splitlines()
    own = [line for line in lines if line.partition(" ")[0] in names]
    rest = [line for line in lines if line not in own]
    return (
        tag("h2", "Settings")
        + (listing(own) if own else tag("p", "All have their defaults."))
        + folded(f"{len(rest)} settings at their defaults", listing(rest))
        + folded("What was read from the data", listing(run.report["data"]))
        + tag("p", report.whereabouts(run))
    )


def parts(run: Run, given: Collection[str]) -> list[Part]:
    """The report, from the verdict down. `given` names the run's parameters."""
    answers, calibration = report.best_and_worst(run), report.calibration(run)
    trust = report.calibration_note(run.metrics)
    return [
        opening(run),
        report.against_controls(run),
        scores(run),
        tag("h2", "Curves") + tag("p", *report.choice_of_epoch(run)),
        report.curves(run, "losses"),
        report.curves(run, "val"),
        answers and tag("h2", "The three best and the three worst answers"),
        answers,
        examples(run)
        + (tag("h2", "Calibration") + tag("p", *trust) if calibration else ""),
        calibration,
        settings(run, given),
    ]


def bundle(part: Part) -> dict[str, Any]:
    if isinstance(part, go.Figure):
        return portable(part)
    # The two other classes keep MathJax off a sentence with dollar signs.
    classes = "tsl-report tex2jax_ignore mathjax_ignore"
    return {"text/html": f'<div class="{classes}">{part or ""}</div>'}


def reserve() -> list[Any]:
    """Keep places for a report under the running cell."""
    first = tag("p", "The report appears here when the run below has ended.")
    return [
        display(bundle(part), raw=True, display_id=True)  # type: ignore[no-untyped-call]
        for part in [first, *[None] * (PLACES - 1)]
    ]


def fill(places: list[Any], run: Run, given: Collection[str]) -> None:
    """Show a run's report in the places from `reserve`."""
    for place, part in zip(places, parts(run, given), strict=True):
        place.update(bundle(part), raw=True)
