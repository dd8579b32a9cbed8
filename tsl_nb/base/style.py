"""How every figure looks.

The colours are Okabe and Ito's, which people with any common colour blindness can
tell apart. The truth is always a green band, a prediction a blue bar, and a
labelled frame a dashed red line. All show on white and on the site's dark theme,
which replaces the template's colours: so a figure sets no background or font colour.
"""

import html
import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

TRUTH, PREDICTION, FRAME, MUTED = "#009E73", "#0072B2", "#D55E00", "#BBBBBB"


PALETTE = [PREDICTION, "#E69F00", "#CC79A7", "#56B4E9", "#808080", "#F0E442"]


def values(data: Any) -> NDArray[Any]:
    """A tensor, an array or a list as an array."""
    return np.asarray(data.detach().cpu() if hasattr(data, "detach") else data)


def text(label: object, width: int = 44) -> str:
    """A label that plotly shows as written, and not as HTML or as TeX."""
    parts = textwrap.wrap(str(label), width, max_lines=4, placeholder=" …")
    return "<br>".join(
        html.escape(p, False).replace("$", "&#36;") for p in parts
    )


def new_figure(x: str, y: str = "", height: int = 300) -> go.Figure:
    """An empty figure in the book's style, with labelled axes."""
    layout = go.Layout(
        template="simple_white",
        colorway=PALETTE,
        height=height,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={"title": x, "automargin": True},
        yaxis={"title": y, "automargin": True},
    )
    return go.Figure(layout=layout)
