"""A report is drawn from the run folder alone."""

import shutil
from dataclasses import replace

import pytest
from support import edit_json

from tsl_nb.running import report_page
from tsl_nb.running.report import (
    HEADLINE,
    best_and_worst,
    calibration,
    curves,
    score_table,
    summary,
    unbeaten,
)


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


@pytest.fixture
def run(trained, tmp_path):
    """A copy that scores 60, against 40 and 50 for the blind baselines."""
    shutil.copytree(trained[0].folder, tmp_path / "run")

    def rig(metrics):
        metrics.pop("calibration", None)
        for measure in HEADLINE:
            metrics["test"][measure] = 60
            metrics["interval"][measure] = [55, 65]
            metrics["baselines"]["constant window"][measure] = 40
            metrics["baselines"]["sentence only"][measure] = 50
            metrics["baselines"]["shuffled clips"][measure] = 70  # not blind

    edit_json(tmp_path / "run/metrics.json", rig)
    return replace(trained[0], folder=tmp_path / "run")


def change(run, edit):
    edit_json(run.folder / "metrics.json", edit)


def page_of(run, given=()):
    return [p for p in report_page.parts(run, given) if isinstance(p, str)]


def test_a_clear_lead_is_told_from_one_within_the_interval(run):
    assert "This run beats its blind baselines." in summary(run)
    assert "within" not in summary(run)
    change(run, lambda m: m["interval"].update(mIoU=[49, 71]))
    assert "The lead in mIoU is within the 95% interval" in summary(run)


@pytest.mark.parametrize("measure", HEADLINE)
@pytest.mark.parametrize("blind", ["constant window", "sentence only"])
def test_a_tie_with_either_guesser_is_said_first(run, blind, measure):
    change(run, lambda m: m["baselines"][blind].update({measure: 60}))
    assert unbeaten(run.metrics) == [measure]
    said = "This run does not beat its blind baselines."
    assert summary(run).startswith(said)
    assert "60.0 against 60.0" in summary(run)
    assert page_of(run)[0].startswith(f"{report_page.STYLE}<h2>{said}")


def test_with_no_spans_there_is_no_verdict(run):
    only = {"val": {"frame gain": 12.0}}
    change(run, lambda m: (m.clear(), m.update(only)))
    edit_json(run.folder / "report.json", lambda r: r.update(examples=[]))
    assert "cannot be compared with guessing" in summary(run)
    page = "".join(page_of(run))
    assert "frame gain" in page and "worst" not in page


def test_calibration_is_shown_if_it_was_measured(run):
    assert calibration(run) is None
    assert "Calibration" not in "".join(page_of(run))
    bins = [
        {"score": 0.15, "hit": 0.12, "count": 80},
        {"score": 0.7, "hit": 0.8, "count": 20},
    ]
    found = {"error": 3.1, "first": 4, "event": "is right", "bins": bins}
    change(run, lambda m: m.update(calibration=found))
    _, line = calibration(run).data
    assert (line.x, line.y) == ((0.15, 0.7), (0.12, 0.8))
    assert "3.1 points" in summary(run)
    assert "3.1 points" in "".join(page_of(run))


def test_only_changed_settings_stand_outside_the_fold(run):
    given = ["model", "seed", "width"]  # the first two at their defaults
    shown, _, hidden = page_of(run, given)[-1].partition("<details>")
    assert "<pre>width " in shown and "\n" not in shown
    assert "<pre>seed " in hidden and "\nwidth " not in hidden


def test_a_sentence_stays_text(run):
    def spoil(report):
        report["examples"][0]["sentence"] = "<script>&\x01 $5"
        report["data"].append("<script>")

    edit_json(run.folder / "report.json", spoil)
    shown = [report_page.bundle(p) for p in report_page.parts(run, ())]
    assert "<script>" not in str(shown) and "&lt;script&gt;" in str(shown)


def test_the_kinds_of_error_are_shown_if_they_were_stored(run):
    change(run, lambda m: m.update(errors={"right": 60, "too long": 40}))
    said = "First answers: right 60.0%, too long 40.0%."
    assert said in summary(run) and said in "".join(page_of(run))
    change(run, lambda m: m.pop("errors"))
    assert "First answers" not in summary(run)
