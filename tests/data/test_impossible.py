"""One video's impossible features and durations are refused, and no others."""

import numpy as np
import pytest

from tsl_nb import InputError
from tsl_nb.data.impossible import (
    refuse_impossible_duration,
    refuse_impossible_features,
)

NOISE = np.random.default_rng(0).normal(size=(40, 16)).astype(np.float32)


def with_value(where, value, features=NOISE):
    features = features.copy()
    features[where] = value
    return features


@pytest.mark.parametrize("value", [1e20, -9999, -999, 65504, 3e38, -(2**31)])
@pytest.mark.parametrize(
    ("where", "place"),
    [
        (np.s_[7, 3], "row 7, column 3"),
        (np.s_[5:], "row 5, column 0"),
        (np.s_[:, 2], "row 0, column 2"),
        (np.s_[:], "throughout"),
    ],
)
def test_a_no_data_value_is_refused_wherever_it_is(value, where, place):
    with pytest.raises(InputError, match=rf"^v\.npy: .*{place}"):
        refuse_impossible_features(with_value(where, value), "v.npy")


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (0 * NOISE, "is all zeros"),
        (0 * NOISE - 1, "is -1 throughout"),
        (with_value(np.s_[:30], 123_456), "holds 123456"),
        (with_value(np.s_[:3], NOISE[:3] * 1e7), "no-data"),
    ],
)
def test_blanks_and_unknown_markers_are_refused(features, cause):
    with pytest.raises(InputError, match=cause):
        refuse_impossible_features(features, "v.npy")


@pytest.mark.parametrize(
    "features",
    [
        NOISE * 1e6,
        NOISE * 1e-9,
        (NOISE - 2).clip(min=0) * 1e4,
        with_value(np.s_[:, 0], 1920),
        with_value(np.s_[:, 0], 5000 + NOISE[:, 0]),
        with_value(np.s_[3:5, 0], 10, NOISE / 1000),
        (NOISE * 30_000).clip(-32768, 32767).round(),
        NOISE[:1].repeat(9, axis=0),
    ],
    ids=str.split("large tiny sparse steady massive plain int16 still"),
)
def test_unusual_features_are_accepted(features):
    refuse_impossible_features(features, "v.npy")


def test_a_duration_may_be_ten_times_what_the_rows_cover():
    refuse_impossible_duration(60, 300, "v", rate=2)
    with pytest.raises(InputError, match=r"^v: .*301 s.*60 rows.*about 30 s"):
        refuse_impossible_duration(60, 301, "v", rate=2)


def test_without_a_rate_slow_rows_pass_and_milliseconds_do_not():
    refuse_impossible_duration(32, 3600, "v")
    with pytest.raises(InputError, match="milliseconds or frames"):
        refuse_impossible_duration(30, 30_000, "v")
