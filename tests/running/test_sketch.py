"""The plain SVG of a figure says what the figure says."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from tsl_nb.base.style import PALETTE, PREDICTION, TRUTH, new_figure
from tsl_nb.running.plots import bars, lines, mark, timeline
from tsl_nb.running.sketch import sketch


class Drawing:
    def __init__(self, figure):
        self.root = ElementTree.fromstring(sketch(figure))
        self.texts = {t.text: t for t in self.root.findall(".//{*}text")}

    def numbers(self, **style):
        """The numbers in each path of this style."""
        return [
            [float(n) for n in re.findall(r"-?[\d.]+", path.get("d"))]
            for path in self.root.findall("{*}path")
            if style.items() <= path.attrib.items()
        ]

    def x(self, label):
        return approx(float(self.texts[label].get("x")), abs=0.11)

    def y(self, label):
        return approx(float(self.texts[label].get("y")) - 4, abs=0.11)


def test_a_line_passes_through_its_ticks():
    drawing = Drawing(lines({"a": [10, 30]}, "Epoch", "Loss", x=[1, 5]))
    (line,) = drawing.numbers(stroke=PREDICTION, fill="none")
    x, y = drawing.x, drawing.y
    assert line == [x("1"), y("10"), x("5"), y("30")]
    assert {"a", "Epoch", "Loss"} <= drawing.texts.keys()


def test_bars_rise_from_zero_and_stand_side_by_side():
    drawing = Drawing(bars({"a": {"m": 20}, "b": {"m": 40}}, "x", "y"))
    (a,), (b,) = (drawing.numbers(fill=c, opacity="1") for c in PALETTE[:2])
    y = drawing.y
    assert a[1:4] == [y("0"), drawing.x("m"), y("20")]
    assert (b[0], b[3]) == (drawing.x("m"), y("40"))


def test_an_answer_lies_over_its_truth_and_labels_stay_text():
    figure = timeline({"<b>\x01&": [[2, 6]]}, end=10)
    drawing = Drawing(mark(figure, truth=(4, 8), row=0))
    (answer,) = drawing.numbers(fill=PREDICTION, opacity="1")
    (truth,) = drawing.numbers(fill=TRUTH, opacity="0.3")
    assert answer[:3:2] + truth[:3:2] == list(map(drawing.x, "2648"))
    assert "<b> &" in drawing.texts


@pytest.mark.parametrize(
    "x", [[np.nan, np.nan], [0, 0], [3, np.nan], [1e-9, 0]]
)
def test_missing_and_equal_values_can_be_drawn(x):
    figure = new_figure("R@1").add_scatter(
        x=x, y=[0, 1], mode="markers", error_x={"array": [0, np.nan]}
    )
    assert "R@1" in Drawing(figure).texts
    assert "nan" not in sketch(figure)
