import numpy as np
from support import TINY
from todays_files import write_layout

from tsl_nb.runs.preparing import checked_dataset, labelled, measure, prepare
from tsl_nb.runs.settings import configure


def test_a_one_frame_recipe_cannot_depend_on_a_span(dataset):
    data = checked_dataset(str(dataset), None, None)
    size = measure(data, labelled(data, "train", configure({"model": "mhst"})))
    assert (size.sentences, size.width) == (48, 6)
    assert size.moment == size.brief == 0
    size = measure(data, data.splits["train"])
    assert size.moment == size.brief == 5 and 1 < size.row < 1.1


def test_a_sentence_counts_for_each_span_only_if_spans_are_seen(tmp_path):
    data = checked_dataset(str(write_layout(tmp_path)), None, None)
    for model, sentences in (("apgn", 12), ("mhst", 6)):
        taught = labelled(data, "train", configure({"model": model}))
        assert measure(data, taught).sentences == sentences


def test_statistics_come_from_the_training_videos(dataset):
    job = prepare(TINY | {"model": "mhst", "dataset": dataset})
    trained_on = job.corpus.clips[np.unique(job.lessons.video)]
    mean = job.model.readers[0].video.normaliser.mean
    np.testing.assert_allclose(mean, trained_on.mean((0, 1)), atol=1e-5)
    assert job.lessons.span is None and not job.val[0].spans


def test_a_run_says_which_recipe_it_took_and_what_no_window_holds(dataset):
    given = TINY | {"dataset": dataset, "preset": "paper", "window": 4}
    said = "\n".join(prepare(given).dataset.findings.lines())
    assert "published values for benchmark activitynet" in said
    assert "test: moments longer than a window of 4.0 s" in said
