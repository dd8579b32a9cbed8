"""What `train` keeps."""

from tsl_nb.runs.folders import open_run


def test_the_scores_are_those_of_the_epoch_that_was_kept(trained):
    run, _ = trained
    kept = [epoch for epoch in run.history if epoch["best"]][-1]
    assert run.metrics["val"]["mIoU"] == kept["val"]["mIoU"]


def test_given_settings_stand_beside_those_that_the_data_chose(trained):
    config = open_run(trained[0].folder).config
    assert config.clips == 12 and config.feature_dropout == 0.05
