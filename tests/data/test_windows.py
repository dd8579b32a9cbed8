import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tsl_nb import InputError
from tsl_nb.data.windows import Windowing, resample


def test_a_row_that_is_covered_in_part_counts_in_part():
    three = np.array([[3], [6], [12]], dtype=np.float32)
    assert_allclose(resample(three, 2)[:, 0], [(3 + 3) / 1.5, (3 + 12) / 1.5])
    assert_allclose(resample(three, 6)[:, 0], [3, 3, 6, 6, 12, 12])
    assert_allclose(resample(three, 1, start=0.5), [[(3 + 12) / 1.5]])


@given(st.integers(1, 90), st.integers(1, 90))
def test_resampling_is_the_mean_over_each_clip(rows, clips):
    x = np.random.default_rng(rows).normal(size=(rows, 2)).astype(np.float32)
    fine = x.repeat(clips, axis=0).reshape(clips, rows, 2)
    assert_allclose(resample(x, clips), fine.mean(1, dtype=float), atol=1e-5)
    assert_allclose(resample(x, clips).mean(), x.mean(), atol=1e-5)


def test_only_a_long_video_is_cut():
    windowing = Windowing(seconds=30, above=60)
    assert windowing.of(60).tolist() == [[0, 60]]
    assert windowing.of(75).tolist() == [[0, 30], [15, 45], [30, 60], [45, 75]]
    with pytest.raises(InputError, match="past the limit"):
        windowing.of(3_600_000)
