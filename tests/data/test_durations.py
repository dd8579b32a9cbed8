"""Durations in another unit are refused, and odd but honest rates are not."""

import numpy as np
import pytest

from tsl_nb.data.durations import Length, check_lengths
from tsl_nb.data.records import Findings

SECONDS = np.linspace(15, 120, 30).tolist()
ROWS = {
    "steady": round,
    "fast": lambda s: round(4 * s),
    "slow": lambda s: round(s / 16),
    "pooled": lambda s: 32,
    "capped": lambda s: min(64, round(s)),
}


def found(rows, unit=1, which=(), labels_too=True, seconds=SECONDS, **given):
    """The warnings and errors, when the videos `which` are timed in `unit`."""
    videos = []
    for i, s in enumerate(seconds):
        scale = unit if i in which else 1
        label = 0.8 * s * (scale if labels_too else 1)
        videos.append(Length(f"v{i}", rows(s), s * scale, label))
    check_lengths(videos, findings := Findings(), **given)
    return "\n".join(findings.lines("warning", "error"))


@pytest.mark.parametrize("kind", ROWS)
def test_honest_durations_pass(kind):
    assert not found(ROWS[kind])
    assert not found(ROWS[kind], seconds=[20 + 10 * i for i in range(30)])
    assert not found(ROWS[kind], seconds=[*SECONDS, 3600])
    assert not found(ROWS[kind], seconds=np.geomspace(15, 30_000, 40))


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("labels_too", [True, False])
@pytest.mark.parametrize(
    "which", [[3], [29], range(0, 30, 3), range(20), range(30)]
)
def test_milliseconds_are_refused(kind, which, labels_too):
    assert found(ROWS[kind], 1000, which, labels_too).count("error")


@pytest.mark.parametrize("kind", ["steady", "fast", "slow"])
@pytest.mark.parametrize("which", [[3], range(15), range(25)])
def test_frames_in_some_videos_are_refused(kind, which):
    assert "error" in found(ROWS[kind], 25, which)


@pytest.mark.parametrize("kind", ROWS)
def test_frames_in_all_durations_are_refused(kind):
    assert "frames" in found(ROWS[kind], 25, range(30), labels_too=False)


def test_frames_throughout_are_refused_at_a_row_a_second():
    assert "a row of features would last 24" in found(round, 24.2, range(30))


def test_one_wrong_duration_does_not_make_equal_videos_pooled():
    assert "(v3 has 30 rows for 750 s" in found(
        round, 25, [3], seconds=[30] * 30
    )


def test_a_pooled_video_is_judged_by_the_others():
    assert "(v29 has 32 rows" in found(
        ROWS["pooled"], 25, [29], labels_too=False
    )


def test_very_slow_rows_pass_once_the_unit_or_the_rate_is_known():
    assert "fps" in found(round, 60, range(30))
    assert not found(round, 60, range(30), in_seconds=True)
    assert not found(round, 60, range(30), rate=1 / 60)


def test_the_extractors_rate_judges_every_video():
    assert "cover, as if in milliseconds or frames: 30" in found(
        ROWS["fast"], 25, range(30), rate=4
    )
