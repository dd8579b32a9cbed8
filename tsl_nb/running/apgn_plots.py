"""The figures of APGN's chapters that have a slider. They need no kernel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tsl_nb.base.style import PREDICTION, new_figure, text, values
from tsl_nb.running.plots import mark

type Step = tuple[
    str, dict[str, list[Any]]
]  # a label, and each trace's values


def with_slider(
    figure: go.Figure, steps: Iterable[Step], prefix: str, active: int = 0
) -> go.Figure:
    """Give `figure` a slider, and set its traces to the `active` step."""
    moves: list[dict[str, Any]] = [
        {"label": text(label), "method": "restyle", "args": [changes]}
        for label, changes in steps
    ]
    figure.plotly_restyle(moves[active]["args"][0])
    slider = {"steps": moves, "active": active, "pad": {"t": 55}}
    return figure.update_layout(
        sliders=[slider | {"currentvalue": {"prefix": prefix}}]
    )


def word_slider(
    words: Sequence[str],
    weights: Mapping[str, Any],
    truth: Any,
    active: int = 0,
) -> go.Figure:
    """Named weights, each (clip, word), over time: one word at a time."""
    tables = np.stack([values(table) for table in weights.values()]).round(3)
    clips = tables.shape[1]
    figure = new_figure("Time (clips)", "Weight", height=400)
    for name in weights:
        figure.add_scatter(
            x=np.arange(clips) + 0.5, name=text(name), mode="lines"
        )
    figure.update_xaxes(range=[0, clips])
    figure.update_yaxes(range=[0, 1.05 * tables.max()])
    steps = [
        (word, {"y": tables[..., n].tolist()}) for n, word in enumerate(words)
    ]
    return mark(with_slider(figure, steps, "Word: ", active), truth)


def proposal_slider(
    owners: Any, stages: Mapping[str, tuple[Any, Any]], clips: int, truth: Any
) -> go.Figure:
    """The spans of the clips `owners`, and their scores from 0 to 1, by stage."""

    def bars(spans: Any, scores: Any) -> dict[str, list[Any]]:
        start, end = values(spans).T
        return {
            "base": [start.tolist()],
            "x": [(end - start).tolist()],
            "marker.opacity": [(0.1 + 0.9 * values(scores)).tolist()],
            "hovertext": [[f"score {s:.2f}" for s in values(scores)]],
        }

    figure = new_figure("Time (clips)", "Proposing clip", height=480)
    figure.add_bar(
        y=[str(clip) for clip in values(owners)],
        orientation="h",
        marker_color=PREDICTION,
        name="proposal",
        hoverinfo="text",
    )
    figure.update_xaxes(range=[0, clips])
    figure.update_yaxes(type="category", autorange="reversed")
    steps = [(name, bars(*stage)) for name, stage in stages.items()]
    return mark(with_slider(figure, steps, "Stage: "), truth)
