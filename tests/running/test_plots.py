import numpy as np
import torch

from tsl_nb.base.style import text
from tsl_nb.mhst.by_hand import TreeSettings
from tsl_nb.mhst.tree import grow
from tsl_nb.running.plots import located, mark, timeline, tree_slider


def test_a_label_is_neither_html_nor_tex():
    assert text("<b>$5 & $6</b>") == "&lt;b&gt;&#36;5 &amp; &#36;6&lt;/b&gt;"


def test_a_timeline_has_a_bar_for_each_span():
    rows = {"a door opens": [[2, 6], [3, 8]], "<i>text</i>": [[9, 12]]}
    figure = mark(timeline(rows, end=15), truth=(2.5, 6.5), frame=4, row=0)
    assert list(figure.data[0].base) == [2, 3]
    assert list(figure.data[0].x) == [4, 5]
    assert "<i>" not in figure.layout.yaxis.ticktext[1]


def test_a_film_strip_has_eight_frames():
    film = np.zeros((16, 2, 2, 3), np.uint8)
    assert len(located(film, "it hops", (1, 2), (1, 3), 8).layout.images) == 8


def test_a_node_turns_grey_in_the_round_that_prunes_it():
    off, on = [[0.1, 1.0]] * 2, [[0.9, 0.1]] * 4
    clips = torch.tensor([off + on + off])
    tree = grow(clips, lambda x: x[..., 0], torch.lerp, TreeSettings(scan=2))
    figure = tree_slider(tree, answer=[2, 6], truth=[2, 6], frame=4.5, scan=2)
    grey = [step.args[0]["base"][1] for step in figure.layout.sliders[0].steps]
    assert grey == [[], [], [0, 6]]
