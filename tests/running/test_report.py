"""A report is drawn from the run folder alone."""

from dataclasses import replace

import pytest

from tsl_nb.running.report import best_and_worst, curves, score_table, summary


def test_a_score_comes_with_its_controls(trained):
    run, _ = trained
    assert "sentence only, test" in summary(run)
    shown = score_table(run).loc["apgn, test", "mIoU"]
    assert shown == round(run.metrics["test"]["mIoU"], 1)


@pytest.mark.parametrize(
    ("dataset", "generated"),
    [("shapes", True), ("builtin:shapes", True), ("./shapes", False)],
)
def test_only_the_built_in_videos_are_called_generated(
    trained, dataset, generated
):
    config = trained[0].config.model_copy(update={"dataset": dataset})
    text = summary(replace(trained[0], config=config))
    assert ("generated videos" in text) == generated


def test_the_curve_has_every_epoch(trained):
    run, _ = trained
    (line,) = curves(run, "val").data
    assert list(line.y) == [epoch["val"]["mIoU"] for epoch in run.history]


def test_six_answers_are_drawn_over_their_truths(trained):
    figure = best_and_worst(trained[0])
    assert len(figure.data) == len(figure.layout.shapes) == 6
