"""`Localizer` answers what it can, and refuses what it would only guess."""

import numpy as np
import pytest
from support import edit_json

from tsl_nb import InputError, Localizer
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.localizer import rate_of

SENTENCES = ["someone opens the door", "the lamp", "opens a blue book"]


@pytest.fixture(scope="module")
def localizer(trained):
    return Localizer.load(trained[0].folder)


@pytest.fixture
def features(trained):
    return np.load(trained[1] / "features/test0.npy")[:20]


def test_sentences_together_get_the_answers_that_they_get_alone(
    localizer, features
):
    moments = localizer.locate(features, SENTENCES, 20)
    for sentence, together in zip(SENTENCES, moments, strict=True):
        (alone,) = localizer.locate(features, sentence, 20)
        np.testing.assert_allclose(alone, together, atol=1e-3)
        assert len(alone) == 5
        assert all(0 <= m.start < m.end <= 20 for m in alone)


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [("", "the sentence is empty"), ("门 xyzzy", ".* knows no word of '门 x")],
)
def test_a_sentence_with_no_known_word(localizer, features, sentence, cause):
    with pytest.raises(InputError, match=f"sentence 2: {cause}"):
        localizer.locate(features, ["the door", sentence], 20)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x[:, 1:], "5 wide, but .* 6 wide$"),
        (lambda x: x.T, "20 wide, but .* swapped"),
        (lambda x: 0 * x, "is all zeros"),
        (lambda x: np.where(x == x[3, 2], 1e20, x), "row 3, column 2"),
        (lambda x: np.where(x == x[3, 2], -9999, x), "row 3, column 2"),
    ],
)
def test_impossible_features(localizer, features, spoil, cause):
    with pytest.raises(InputError, match=f"features: {cause}"):
        localizer.locate(spoil(features), SENTENCES, 20)


def test_a_square_is_known_to_be_swapped_by_its_values(trained, features):
    localizer, offsets = Localizer.load(trained[0].folder), np.arange(6) * 5
    for name, values in localizer.model.named_buffers():
        if name.endswith(".mean"):  # as if trained on such features
            values.numpy()[:] += offsets
    square = features[:6] + offsets
    assert localizer.locate(square, "the door", 6)[0]
    with pytest.raises(InputError, match="only when transposed"):
        localizer.locate(square.T, "the door", 6)


@pytest.mark.parametrize("known", ["stored", "report", "window"])
def test_a_duration_in_frames_or_milliseconds(folder, features, known):
    if known != "stored":
        edit_json(folder / "config.json", lambda c: c.pop("rows_per_second"))
    if known == "window":
        (folder / "report.json").unlink()
    localizer = Localizer.load(folder)
    assert localizer.locate(features, "the door", 20 * 9)[0]
    for unit in (25, 1000):
        with pytest.raises(InputError, match="milliseconds or frames"):
            localizer.locate(features, "the door", 20 * unit)


def test_old_pooled_features_may_cover_a_long_video(folder):
    line = "read     features: pooled to 32 rows a video"
    edit_json(folder / "config.json", lambda c: c.pop("rows_per_second"))
    edit_json(folder / "report.json", lambda r: r.update(data=[line]))
    run = open_run(folder)
    assert 32 / rate_of(run) == pytest.approx(run.config.window_above)
