"""Each step of a slider shows its own values."""

import numpy as np
from pytest import approx

from tsl_nb.running.apgn_plots import proposal_slider, word_slider


def test_each_word_has_its_own_column_and_stays_text():
    rows = np.array([[0.25, 0.75], [0.5, 0.5], [1, 0]])
    figure = word_slider(["a", "<b>"], {"r": rows, "c": 1 - rows}, [0, 1], 1)
    first, second = figure.layout.sliders[0].steps
    assert first.args[0]["y"] == [[0.25, 0.5, 1], [0.75, 0.5, 0]]
    assert second.label == "&lt;b&gt;"
    assert [list(curve.y) for curve in figure.data] == second.args[0]["y"]


def test_each_stage_has_its_own_spans_and_scores():
    stages = {
        "before": ([[1, 4], [5, 6]], [1, 0]),
        "after": ([[2, 4], [5, 8]], [0, 1]),
    }
    figure = proposal_slider([2, 5], stages, 8, [2, 4])
    (bars,), after = figure.data, figure.layout.sliders[0].steps[1].args[0]
    assert (bars.base, bars.x, bars.y) == ((1, 5), (3, 1), ("2", "5"))
    assert bars.marker.opacity == approx([1, 0.1])
    assert (after["base"], after["x"]) == ([[2, 5]], [[2, 3]])
    assert after["marker.opacity"][0] == approx([0.1, 1])
