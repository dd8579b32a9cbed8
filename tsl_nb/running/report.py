"""What someone sees when a run ends: never a bare score.

A score comes with its interval, with whether it beats guessing, with how its epoch
was chosen, and with a warning if the videos were generated. All of it is read from
the run folder, so it can be drawn again at any time.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tsl_nb.analysis.wording import GENERATED, inheritance
from tsl_nb.base.style import MUTED, PREDICTION, new_figure
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.places import shown
from tsl_nb.data.workspace import in_notebook
from tsl_nb.running.plots import bars, lines, mark, timeline
from tsl_nb.runs.folders import Run
from tsl_nb.runs.mistakes import in_words
from tsl_nb.tables.gains import short

type Metrics = dict[str, Any]  # as in a run's metrics.json

HEADLINE = ("R@1,IoU=0.5", "mIoU", "R@5,IoU=0.5")
BLIND = ("constant window", "sentence only")


def score_table(run: Run) -> pd.DataFrame:
    """The model's scores, beside the controls and by kind of sentence."""
    metrics, name = run.metrics, run.config.model
    rows = {}
    for split in ("val", "test_iid", "test"):
        if metrics.get(split):
            rows[f"{name}, {split}"] = metrics[split]
    if split := metrics.get("detailed"):
        rows["  95% interval, ±"] = {
            measure: (high - low) / 2
            for measure, (low, high) in metrics["interval"].items()
        }
        rows |= {
            f"  {kind} sentences": s for kind, s in metrics["kinds"].items()
        }
        rows |= {
            f"{control}, {split}": s
            for control, s in metrics["baselines"].items()
        }
    return pd.DataFrame(rows).T.round(1)


def best_blind(metrics: Metrics) -> dict[str, float]:
    """The better blind baseline's score on each headline measure, if there are any."""
    found = [s for k, s in metrics.get("baselines", {}).items() if k in BLIND]
    return {m: max(s[m] for s in found) for m in HEADLINE} if found else {}


def unbeaten(metrics: Metrics) -> list[str]:
    """The headline measures on which a blind baseline does at least as well."""
    return [
        measure
        for measure, blind in best_blind(metrics).items()
        if metrics[metrics["detailed"]][measure] <= blind
    ]


def verdict(metrics: Metrics) -> list[str]:
    """Whether a run beats guessing, and then the figures that say so."""
    if not (blind := best_blind(metrics)):
        return [
            "This run cannot be compared with guessing.",
            "There are no blind baselines: they need start and end times.",
        ]
    split = metrics["detailed"]

    def compared(measures: Iterable[str]) -> str:
        return "; ".join(
            f"{short(m)} is {metrics[split][m]:.1f} against {blind[m]:.1f}"
            for m in measures
        )

    if lost := unbeaten(metrics):
        return [
            "This run does not beat its blind baselines.",
            f"Guessing without the video does as well or better on {split}: "
            f"{compared(lost)}.",
        ]
    close = [short(m) for m in blind if metrics["interval"][m][0] <= blind[m]]
    doubt = f"The lead in {' and '.join(close)} is within the 95% interval."
    return [
        "This run beats its blind baselines.",
        f"On {split}, {compared(blind)} for the better one.",
        *[doubt] * bool(close),
    ]


def cautions(run: Run) -> list[str]:
    """What else a reader must know about the scores."""
    findings = run.report["data"]
    return [
        *[GENERATED] * (built_in(run.config.dataset) == "shapes"),
        *(line for line in findings if "misses" in line and " test" in line),
        *inheritance(findings),
    ]


def choice_of_epoch(run: Run) -> list[str]:
    """Which epoch was kept, and why; nothing for a model that does not train."""
    if not (kept := [epoch for epoch in run.history if epoch["best"]]):
        return []
    number = f"Epoch {kept[-1]['epoch']} of {run.config.epochs}"
    return [
        f"{number} was chosen by {measure} on val."
        for measure in kept[-1]["val"]
    ] or ["The last epoch was kept: this model sees no times to choose by."]


def calibration_note(metrics: Metrics) -> list[str]:
    if "calibration" not in metrics:
        return []
    found = metrics["calibration"]
    return [
        f"A score is the probability that its answer {found['event']}. It is off "
        f"by {found['error']:.1f} points on average, and by {found['first']:.1f} "
        "for first answers."
    ]


def errors_note(metrics: Metrics) -> list[str]:
    if "errors" not in metrics:
        return []
    return [f"{in_words(metrics['errors'])} tsl failures says more."]


def whereabouts(run: Run) -> str:
    return f"Run folder: {shown(run.folder) if in_notebook() else run.folder}"


def summary(run: Run) -> str:
    """The scores as text. If they do not beat guessing, that comes first."""
    metrics = run.metrics
    headline, *reasons = verdict(metrics)
    table = score_table(run).rename(columns=short).to_string(na_rep="")
    said = [table, *errors_note(metrics), *choice_of_epoch(run)]
    said += calibration_note(metrics)
    said.insert(0 if unbeaten(metrics) else len(said), headline)
    return "\n".join([*said, *reasons, *cautions(run), whereabouts(run)])


def against_controls(run: Run) -> go.Figure | None:
    """The headline scores beside those of the controls, if there are true spans."""
    metrics = run.metrics
    if not (split := metrics.get("detailed")):
        return None
    rows = {run.config.model: metrics[split], **metrics["baselines"]}
    groups = {k: {short(m): s[m] for m in HEADLINE} for k, s in rows.items()}
    return bars(groups, f"Measure, on {split}", "Score (%)")


def calibration(run: Run) -> go.Figure | None:
    """How often answers hit against how sure the model was, if that was measured."""
    if not (bins := run.metrics.get("calibration", {}).get("bins")):
        return None
    figure = new_figure("Mean score of the answers", "Share that are right")
    figure.add_scatter(
        x=[0, 1], y=[0, 1], name="ideal", mode="lines", marker_color=MUTED
    )
    figure.add_scatter(
        x=[b["score"] for b in bins],
        y=[b["hit"] for b in bins],
        hovertext=[f"{b['count']:,} answers" for b in bins],
        name=run.config.model,
        mode="lines+markers",
        marker_color=PREDICTION,
    )
    return figure


def curves(run: Run, part: str) -> go.Figure | None:
    """The `losses` or the `val` score, if any, over the epochs.

    If both fall, the model is learning its training videos by heart.
    """
    table = pd.DataFrame([epoch[part] for epoch in run.history])
    if table.empty:
        return None
    label = (
        "Weighted loss" if part == "losses" else f"{table.columns[0]} on val"
    )
    figure = lines(table.to_dict("list"), "Epoch", label, x=table.index + 1)  # type: ignore[arg-type]
    epochs = list(range(1, len(table) + 1, len(table) // 10 + 1))
    return figure.update_xaxes(
        tickvals=epochs, ticktext=list(map(str, epochs))
    )


def best_and_worst(run: Run) -> go.Figure | None:
    """The three best and the three worst answers, if there are true spans."""
    examples = run.report["examples"]
    if not examples:
        return None
    rows = {
        f"{i}. IoU {e['iou']:.2f}: {e['sentence']}": [
            np.divide(e["answer"], e["duration"])
        ]
        for i, e in enumerate(examples, start=1)
    }
    figure = timeline(rows, end=1, unit="share of the video")
    for row, e in enumerate(examples):
        for span in e["truth"]:
            mark(figure, truth=np.divide(span, e["duration"]), row=row)
    return figure
