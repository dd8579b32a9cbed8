"""What someone sees when a run ends: never a bare score.

A score comes with its interval, with what guessing earns, with how its epoch was
chosen, and with a warning if the videos were generated. All of it is read from
the run folder, so it can be drawn again at any time.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.places import shown
from tsl_nb.data.workspace import in_notebook
from tsl_nb.running.plots import lines, mark, timeline
from tsl_nb.runs.folders import Run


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


def summary(run: Run) -> str:
    """The scores as text, with what a reader must know about them."""
    kept = [epoch for epoch in run.history if epoch["best"]][-1]
    table = score_table(run).rename(columns=lambda c: c.replace(",IoU=", " "))
    notes = [
        f"Epoch {kept['epoch']} of {run.config.epochs} was chosen by {measure} on val."
        for measure in kept["val"]
    ] or ["The last epoch was kept: this model sees no times to choose by."]
    if built_in(run.config.dataset) == "shapes":
        notes.append("These are scores on generated videos, not on real ones.")
    if "constant window" not in run.metrics.get("baselines", {}):
        notes.append(
            "There are no blind baselines: they need start and end times."
        )
    notes += [
        line
        for line in run.report["data"]
        if "misses" in line and " test" in line
    ]
    folder = shown(run.folder) if in_notebook() else run.folder
    notes.append(f"Run folder: {folder}")
    return "\n".join([table.to_string(na_rep=""), *notes])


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
    return lines(table.to_dict("list"), "Epoch", label, x=table.index + 1)  # type: ignore[arg-type]


def best_and_worst(run: Run) -> go.Figure | None:
    """The three best and the three worst answers, if there are true spans."""
    examples = run.report["examples"]
    if not examples:
        return None
    rows = {
        f"{i}. {e['sentence']} ({e['video']}, IoU {e['iou']:.2f})": [
            np.divide(e["answer"], e["duration"])
        ]
        for i, e in enumerate(examples, start=1)
    }
    figure = timeline(rows, end=1, unit="share of the video")
    for row, e in enumerate(examples):
        for span in e["truth"]:
            mark(figure, truth=np.divide(span, e["duration"]), row=row)
    return figure
