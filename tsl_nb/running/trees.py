"""The figure of a tree that was grown by hand, as a list of nodes."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tsl_nb.running.plots import tree_slider


def nodes_slider(
    nodes: Sequence[Any], answer: Any = None, **marks: Any
) -> go.Figure:
    """`tree_slider`, for any nodes with `start`, `end`, `born` and `pruned`."""
    tree: Any = SimpleNamespace(
        spans=np.array([[[node.start, node.end] for node in nodes]]),
        born=np.array([[node.born for node in nodes]]),
        pruned=np.array([[node.pruned for node in nodes]]),
        is_node=np.ones((1, len(nodes)), bool),
    )
    figure = tree_slider(tree, (0, 0) if answer is None else answer, **marks)
    return figure.update_traces(
        visible=answer is not None, selector={"name": "answer"}
    )
