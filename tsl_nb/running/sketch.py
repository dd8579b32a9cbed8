"""Figures that survive in any viewer.

A notebook stores a plotly figure as data, which only plotly's script can draw.
`jupyter nbconvert` and GitHub do not have that script, and a copy of it in each
report would take 5 MB. So a report's figures also carry a plain SVG of a few
kilobytes, and each viewer shows the best form that it knows. Plotly can export
one only through a browser, so we draw it here. It covers what reports use:
lines, markers with horizontal error bars, bars, and rectangles.
"""

import html
import json
import math
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tsl_nb.base.style import PALETTE
from tsl_nb.task.spans import Array

WIDTH, LETTER, LINE = 600, 7, 16  # pixels; a letter's width is a mean
SYMBOLS = {
    "circle": "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "square": "m-4-4h8v8h-8z",
    "diamond": "m0-6l6 6l-6 6l-6-6z",
    "x": "m-4-4l8 8m0-8l-8 8",
}

type Place = Callable[[float], float]


@dataclass(frozen=True)
class Mark:
    """Something to draw, in the units of the data."""

    kind: str  # "line", "box", or one of the symbols
    x: Array
    y: Array
    colour: str
    opacity: float = 1
    label: str = ""


def rows_of(label: object) -> list[str]:
    """The lines of a plotly label, as plain text that XML allows."""
    return [
        re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", html.unescape(row))
        for row in str(label).split("<br>")
    ]


def words(x: float, y: float, label: object, anchor: str = "middle") -> str:
    """A label whose first line is centred on `y`."""
    return "".join(
        f'<text x="{x:.1f}" y="{y + 4 + LINE * number:.1f}" '
        f'text-anchor="{anchor}">{html.escape(row)}</text>'
        for number, row in enumerate(rows_of(label))
    )


def scatter_marks(trace: Any, colour: str) -> Iterator[Mark]:
    x, y = np.array(trace.x, float), np.array(trace.y, float)
    known = np.isfinite(x + y)
    if "lines" in trace.mode:
        yield Mark("line", x[known], y[known], colour)
    if trace.error_x.array is not None:
        for at, row, error in zip(x, y, trace.error_x.array):
            if math.isfinite(at + error):
                ends = np.array([at - error, at + error])
                yield Mark("line", ends, np.array([row, row]), colour)
    if "markers" in trace.mode:
        yield Mark(trace.marker.symbol or "circle", x[known], y[known], colour)


def bar_marks(trace: Any, colour: str, share: Array) -> Iterator[Mark]:
    """An upright bar takes its `share` of its category's width."""
    if trace.orientation == "h":
        thick = np.array([-0.5, 0.5]) * trace.width
        for start, length, row in zip(trace.base, trace.x, trace.y):
            ends = np.array([start, start + length])
            yield Mark("box", ends, row + thick, colour)
        return
    for number, height in enumerate(trace.y):
        rise = np.array([0, height])
        yield Mark("box", number + share, rise, colour, label=f"{height:.1f}")


def marks_of(figure: go.Figure) -> tuple[list[Mark], dict[str, str]]:
    """All that a figure draws, and the colours of its legend by name."""
    marks, legend = [], {}
    for shape in figure.layout.shapes:
        x, y = np.array([[shape.x0, shape.x1], [shape.y0, shape.y1]])
        marks.append(Mark("box", x, y, shape.fillcolor, shape.opacity))
        legend[shape.name] = shape.fillcolor
    edges = np.linspace(-0.4, 0.4, len(figure.data) + 1)
    for number, (trace, usual) in enumerate(zip(figure.data, cycle(PALETTE))):
        colour = trace.marker.color or usual
        if trace.name:
            legend[trace.name] = colour
        if trace.type == "bar":
            marks += bar_marks(trace, colour, edges[number : number + 2])
        else:
            marks += scatter_marks(trace, colour)
    return marks, legend


def extent(axis: Any, values: list[Array]) -> tuple[float, float]:
    """An axis's two ends: the stated ones, or the data's with a margin."""
    if axis.range:
        return axis.range[0], axis.range[1]
    zero = [0.0] * (axis.rangemode == "tozero")
    every = np.concatenate([*values, zero]).tolist() or [0]
    low, high = min(every), max(every)
    margin = 0.08 * (high - low) or 1
    return low - margin * (low != 0), high + margin


def ticks(axis: Any, low: float, high: float) -> dict[float, str]:
    """The stated ticks, or up to eight at round numbers."""
    if axis.ticktext:
        return dict(zip(axis.tickvals, axis.ticktext))
    power = 10 ** math.floor(math.log10((high - low) / 7))
    step = next(
        n * power for n in (1, 2, 5, 10) if high - low <= 7 * n * power
    )
    counts = range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
    return {n * step: f"{n * step:g}" for n in counts}


def drawn(mark: Mark, across: Place, up: Place) -> str:
    x, y = list(map(across, mark.x)), list(map(up, mark.y))
    points = [f"{a:.1f} {b:.1f}" for a, b in zip(x, y)]
    if mark.kind == "box":
        label = words(sum(x) / 2, min(y) - 8, mark.label) if mark.label else ""
        return (
            f'<path d="M{points[0]}H{x[1]:.1f}V{y[1]:.1f}H{x[0]:.1f}z" '
            f'fill="{mark.colour}" opacity="{mark.opacity}"/>{label}'
        )
    if mark.kind == "line":
        path, fill = "M" * bool(points) + "L".join(points), "none"
    else:
        path = "".join(f"M{point}{SYMBOLS[mark.kind]}" for point in points)
        fill = mark.colour
    return f'<path d="{path}" fill="{fill}" stroke="{mark.colour}" stroke-width="2"/>'


def key(legend: dict[str, str]) -> tuple[list[str], float]:
    """The legend along the top, and the height that it takes."""
    parts, x, y = [], 10, 14
    for name, colour in legend.items():
        name = name.replace("<br>", " ")
        width = 32 + LETTER * len(html.unescape(name))
        if x > 10 and x + width > WIDTH:
            x, y = 10, y + LINE + 2
        parts.append(f'<path d="M{x} {y - 6}h12v12h-12z" fill="{colour}"/>')
        parts.append(words(x + 17, y, name, "start"))
        x += width
    return parts, y + LINE


def sketch(figure: go.Figure) -> str:
    """A figure as SVG."""
    layout, (marks, legend) = figure.layout, marks_of(figure)
    parts, top = key(legend)
    x_ends = extent(layout.xaxis, [mark.x for mark in marks])
    y_ends = extent(layout.yaxis, [mark.y for mark in marks])
    x_ticks = ticks(layout.xaxis, *x_ends)
    if layout.xaxis.type == "category":
        x_ticks = dict(enumerate(figure.data[0].x))
    y_ticks = ticks(layout.yaxis, *y_ends)
    x_title, y_title = layout.xaxis.title.text, layout.yaxis.title.text
    longest = max(len(row) for t in y_ticks.values() for row in rows_of(t))
    left = 14 + LETTER * longest + 20 * bool(y_title)
    right, height = WIDTH - 16, layout.height
    bottom = height - 32 - LINE * len(rows_of(x_title))

    def across(x: float) -> float:
        return left + (right - left) * (x - x_ends[0]) / (
            x_ends[1] - x_ends[0]
        )

    def up(y: float) -> float:
        return bottom - (bottom - top) * (y - y_ends[0]) / (
            y_ends[1] - y_ends[0]
        )

    parts += [drawn(mark, across, up) for mark in marks]
    frame = f"M{left} {top}V{bottom}H{right}"
    for value, label in x_ticks.items():
        frame += f"M{across(value):.1f} {bottom}v5"
        parts.append(words(across(value), bottom + 14, label))
    for value, label in y_ticks.items():
        frame += f"M{left} {up(value):.1f}h-5"
        first = up(value) - LINE * label.count("<br>") / 2
        parts.append(words(left - 8, first, label, "end"))
    parts += [
        f'<path d="{frame}" fill="none" stroke="#222"/>',
        words(
            WIDTH / 2 if "<br>" in x_title else (left + right) / 2,
            bottom + 34,
            x_title,
        ),
        f'<g transform="rotate(-90)">{words(-(top + bottom) / 2, 12, y_title or "")}</g>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" '
        f'fill="#222"><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def portable(figure: go.Figure) -> dict[str, Any]:
    """A figure in every form, for IPython's `display(..., raw=True)`."""
    svg, layout = sketch(figure), figure.layout
    titles = filter(None, [layout.yaxis.title.text, layout.xaxis.title.text])
    said = html.escape(rows_of(f"Plot of {' against '.join(titles)}")[0])
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return {
        "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
        # nbconvert gives a bare SVG no alternative text, and warns of that.
        "text/html": f'<img src="{source}" alt="{said}" style="max-width:100%">',
        "image/svg+xml": svg,
    }
