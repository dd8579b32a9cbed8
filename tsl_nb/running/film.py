"""A video's frames beside a sentence's score for each."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from PIL import Image

from tsl_nb.base.style import PREDICTION, new_figure, text
from tsl_nb.task.spans import Array


def jpeg(frame: Array) -> str:
    """A frame as an address that holds it. Plotly's own PNG is ten times as large."""
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=80, optimize=True)
    encoded = base64.b64encode(file.getvalue()).decode()
    return f"data:image/jpeg;base64,{encoded}"


def film_scores(
    frames: Array, scores: Array, sentence: str, answer: Sequence[int]
) -> go.Figure:
    """Frames, one a second, over their scores. A slider picks one to see large."""
    seconds, pictures = len(frames), [jpeg(frame) for frame in frames]
    start, end = answer
    shown = (start + end - 1) // 2
    figure = new_figure("Time (s)", "Similarity", height=520)
    figure.add_scatter(
        x=np.arange(seconds) + 0.5,
        y=scores,
        mode="lines+markers",
        showlegend=False,
    )
    cursor = {"x0": shown, "x1": shown + 1, "y0": 0.37, "y1": 0.52}
    band = {"x0": start, "x1": end, "y0": 0, "y1": 0.35}
    on_paper = {"type": "rect", "yref": "paper"}
    outline = {"color": "#E69F00", "width": 3}
    figure.add_shape(
        **on_paper,
        **cursor,
        line=outline,
        fillcolor="rgba(0,0,0,0)",
        opacity=1,
    )
    figure.add_shape(**on_paper, **band, fillcolor=PREDICTION, layer="below")
    centred = {"xanchor": "center", "yref": "paper", "sizex": 1}
    large = {"xref": "paper", "x": 0.5, "y": 1}
    images: list[dict[str, Any]] = [
        large | {"source": pictures[shown], "sizey": 0.45}
    ]
    images += [
        {"source": picture, "xref": "x", "x": second + 0.5, "y": 0.52}
        | {"sizey": 0.15, "sizing": "fill", "layer": "below"}
        for second, picture in enumerate(pictures)
    ]
    steps = [
        {
            "label": f"{second + 0.5}",
            "method": "relayout",
            "args": [
                {
                    "images[0].source": picture,
                    "shapes[0].x0": second,
                    "shapes[0].x1": second + 1,
                }
            ],
        }
        for second, picture in enumerate(pictures)
    ]
    slider = {"steps": steps, "active": shown, "pad": {"t": 45}}
    label = {"prefix": "The frame at ", "suffix": " s"}
    title = f"{text(f'“{sentence}”')}<br><b>{start} to {end} s</b>"
    return figure.update_layout(
        title={"text": title, "x": 0.5, "y": 0.955, "font_size": 16},
        images=[image | centred for image in images],
        sliders=[slider | {"currentvalue": label}],
        margin_t=60,
        xaxis_range=[0, seconds],
        yaxis_domain=[0, 0.35],
    )
