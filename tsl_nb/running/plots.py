"""The figures of the book, the labs and a run's report.

Each is a plotly figure in the style of `base.style`. Labels are never read as markup.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from PIL import Image

from tsl_nb.base.style import (
    FRAME,
    MUTED,
    PREDICTION,
    TRUTH,
    new_figure,
    text,
    values,
)
from tsl_nb.task.spans import Array

if TYPE_CHECKING:  # a plot need not wait for torch
    from tsl_nb.mhst.tree import Tree


def lines(
    curves: Mapping[str, Any], x_label: str, y_label: str, x: Any = None
) -> go.Figure:
    """Named curves over one axis."""
    figure = new_figure(x_label, y_label)
    for name, y in curves.items():
        along = None if x is None else values(x)
        mode = "lines+markers" if len(y) < 25 else "lines"
        figure.add_scatter(x=along, y=values(y), name=text(name), mode=mode)
    return figure


def bars(
    groups: Mapping[str, Mapping[str, float]], x_label: str, y_label: str
) -> go.Figure:
    """Named sets of bars, side by side."""
    figure = new_figure(x_label, y_label)
    for name, heights in groups.items():
        figure.add_bar(
            x=[text(label, 16) for label in heights],
            y=list(heights.values()),
            name=text(name),
            texttemplate="%{y:.3~g}",
        )
    return figure.update_xaxes(type="category")


def heatmap(
    matrix: Any,
    x_label: str,
    y_label: str,
    rows: Iterable[Any] | None = None,
    columns: Iterable[Any] | None = None,
) -> go.Figure:
    """A matrix, with its first row on top."""
    x, y = (
        None
        if axis is None
        else [text(v) if isinstance(v, str) else v for v in axis]
        for axis in (columns, rows)
    )
    figure = new_figure(x_label, y_label, height=360)
    figure.add_heatmap(
        z=values(matrix), x=x, y=y, colorscale="Cividis", colorbar_thickness=12
    )
    return figure.update_yaxes(autorange="reversed")


def timeline(
    rows: Mapping[str, Any],
    end: float,
    unit: str = "s",
    scores: Mapping[str, Any] | None = None,
) -> go.Figure:
    """Rows of spans. With `scores`, from 0 to 1, a higher one is darker.

    Spans that overlap are stacked within their row, first on top.
    """
    labels = [text(name, 28) for name in rows]  # a phone has room for no more
    tall = max(26, *(len(label.split("<br>")) * 17 for label in labels))
    tall = max(tall, min(110, 7 * max(len(spans) for spans in rows.values())))
    figure = new_figure(f"Time ({unit})", height=110 + tall * len(rows))
    for row, (name, given) in enumerate(rows.items()):
        start, stop = values(given).reshape(-1, 2).T
        order = start.argsort()
        lanes = (
            len(start) if (start[order][1:] < stop[order][:-1]).any() else 1
        )
        strength = values(scores[name]) if scores else np.ones(len(start))
        figure.add_bar(
            base=start,
            x=stop - start,
            y=row - 0.4 + 0.8 * (np.arange(len(start)) % lanes + 0.5) / lanes,
            width=0.7 / lanes,
            orientation="h",
            marker={"color": PREDICTION, "opacity": 0.15 + 0.85 * strength},
            showlegend=False,
            hovertext=[f"{a:.1f} to {b:.1f}" for a, b in zip(start, stop)],
            hoverinfo="text",
        )
    figure.update_layout(barmode="overlay", xaxis_range=[0, end])
    return figure.update_yaxes(
        tickvals=list(range(len(rows))),
        ticktext=labels,
        range=[len(rows) - 0.5, -0.5],
    )


def mark(
    figure: go.Figure,
    truth: Sequence[float] | Any = None,
    frame: float | None = None,
    row: int | None = None,
    over: bool = False,
) -> go.Figure:
    """Add the true span and the labelled frame, to one row or all, or `over` a heatmap."""
    extent: dict[str, Any] = {"yref": "y domain", "y0": 0, "y1": 1}
    if row is not None:
        extent = {"y0": row - 0.48, "y1": row + 0.48}
    extent["showlegend"] = not row
    if truth is not None:
        start, end = values(truth).tolist()
        band = {
            "fillcolor": TRUTH,
            "opacity": 0.3,
            "line_width": 0,
            "layer": "above" if over else "below",
        }
        figure.add_shape(
            type="rect", x0=start, x1=end, name="truth", **band, **extent
        )
    if frame is not None:
        line = {"color": FRAME, "dash": "dash", "width": 2}
        at = {"x0": float(frame), "x1": float(frame), "opacity": 1}
        figure.add_shape(
            type="line", name="labelled frame", line=line, **at, **extent
        )
    return figure.update_layout(showlegend=True)


def mark_cell(figure: go.Figure, truth: Any) -> go.Figure:
    """Ring the true span, on a heatmap of first clips by last clips."""
    start, end = values(truth).tolist()
    ring = {
        "color": TRUTH,
        "size": 22,
        "symbol": "circle-open",
        "line_width": 4,
    }
    figure.add_scatter(
        x=[end - 1], y=[start], mode="markers", marker=ring, name="truth"
    )
    return figure.update_layout(showlegend=True)


def located(
    film: Array,
    sentence: str,
    answer: Sequence[float],
    truth: Sequence[float],
    duration: float,
) -> go.Figure:
    """Eight of a film's (frame, y, x, colour), over one answer and the truth."""
    figure = mark(
        timeline({"answer": [answer]}, end=duration), truth=truth, row=0
    )
    for number in range(8):
        frame = Image.fromarray(film[int((number + 0.5) * len(film) / 8)])
        figure.add_layout_image(
            source=frame.resize(
                (4 * frame.width, 4 * frame.height), Image.Resampling.NEAREST
            ),
            xref="paper",
            yref="paper",
            x=(number + 0.5) / 8,
            y=0.36,
            xanchor="center",
            yanchor="bottom",
            sizex=0.12,
            sizey=0.62,
        )
    title = {
        "text": text(f"“{sentence}”"),
        "x": 0.5,
        "y": 0.92,
        "font_size": 15,
    }
    return figure.update_layout(
        title=title,
        height=270,
        margin_t=50,
        yaxis_domain=[0, 0.3],
        legend={"y": -0.15, "yanchor": "top"},
    )


def node_bars(spans: Array, rows: Array) -> dict[str, Any]:
    """Plotly's description of one bar for each span."""
    start, end = spans.reshape(-1, 2).T
    return {
        "base": start.tolist(),
        "x": (end - start).tolist(),
        "y": rows.tolist(),
    }


def tree_slider(
    tree: Tree,
    answer: Any,
    truth: Any = None,
    frame: float | None = None,
    scan: int = 3,
) -> go.Figure:
    """The first tree of a batch, which was pruned every `scan` rounds.

    Time runs along the bottom and the rounds go upwards. The slider needs no
    kernel, so it also works in a saved page.
    """
    is_node = values(tree.is_node[0])
    spans, born, pruned = (
        values(x)[is_node]
        for x in (tree.spans[0], tree.born[0], tree.pruned[0])
    )
    last = int(born.max())

    def after(number: int) -> list[dict[str, Any]]:
        # A node turns grey at the scan that prunes it, and not at its birth.
        grey = pruned & (np.ceil(born / scan) * scan <= number)
        kept = (born <= number) & ~grey
        chosen = values(answer)[None][: int(number == last)]
        groups = [(spans[kept], born[kept]), (spans[grey], born[grey])]
        groups.append((chosen, np.full(len(chosen), last + 1)))
        return [node_bars(*group) for group in groups]

    figure = new_figure("Time (clips)", "Round", height=460)
    colours = {"node": "#56B4E9", "pruned": MUTED, "answer": PREDICTION}
    for (name, colour), bars in zip(colours.items(), after(last)):
        marker = {"color": colour, "line": {"color": "#666666", "width": 1}}
        figure.add_bar(
            name=name, orientation="h", width=0.7, marker=marker, **bars
        )
    steps = [
        {
            "label": str(number),
            "method": "restyle",
            "args": [
                {
                    key: [bars[key] for bars in after(number)]
                    for key in ("base", "x", "y")
                }
            ],
        }
        for number in range(last + 1)
    ]
    slider = {"steps": steps, "active": last, "pad": {"t": 50}}
    figure.update_layout(
        sliders=[slider | {"currentvalue": {"prefix": "After round "}}],
        barmode="overlay",
        xaxis_range=[0, spans.max()],
        yaxis={"range": [-0.6, last + 1.6], "dtick": 1},
    )
    return mark(figure, truth, frame)
