import numpy as np

from tsl_nb.running.film import film_scores, jpeg


def test_the_slider_shows_each_frame_and_starts_in_the_answer():
    frames = np.arange(0, 250, 50, np.uint8).repeat(12).reshape(5, 2, 2, 3)
    layout = film_scores(frames, np.zeros(5), "<b>", (2, 5)).layout
    (slider,) = layout.sliders
    shown = [step.args[0]["images[0].source"] for step in slider.steps]
    assert shown == list(map(jpeg, frames))
    assert slider.active == 3 and layout.images[0].source == shown[3]
    assert "&lt;b&gt;" in layout.title.text
