"""What one video's features and duration cannot be.

These tests need no other video, so training and answering share them. Data
that fails one would train and answer without complaint, and wrongly.
"""

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.task.spans import Array

MAX_VALUE = 1e12
# Sizes that programs write for "no data": nines, and the limits of number types.
NO_DATA = np.array(
    [
        *(10**n - part for n in range(3, 10) for part in (1, 0.1, 0.01)),
        *(2**n - less for n in (15, 16, 31, 32) for less in (0, 1)),
        np.finfo(np.float16).max.item(),
    ],
    np.float32,
)

SLACK = 10  # a duration may be this many times what its features cover
LONGEST_ROW = 20  # seconds; a row a second, timed in frames, gives 24 or more
UNITS = "Is it in milliseconds or frames? Give it in seconds"


def no_data_cell(features: Array) -> tuple[int, int] | None:
    """The row and column of a value that no extractor computed, if any.

    Size alone says little, as some networks have a few huge columns. A marker
    is one large value with nothing near it.
    """
    if max(features.max(), -features.min()) < NO_DATA.min():
        return None
    sizes = np.abs(features)
    peaks = sizes.max(axis=1)
    row = int(peaks.argmax())
    column, peak = int(sizes[row].argmax()), float(peaks[row])
    runner_up = float(sizes.max(where=sizes < peak, initial=0))
    is_steady = (sizes[:, column] == peak).all()  # such as the frame's width
    is_marker = (
        peak > MAX_VALUE
        or (peak in NO_DATA and peak > 10 * runner_up)
        or (not is_steady and peak > 100 * runner_up > 0)
        or peak > 1e4 * float(np.median(peaks[peaks > 0]))
    )
    return (row, column) if is_marker else None


def refuse_impossible_features(features: Array, place: str) -> None:
    """Stop if (time, width) features hold a no-data value, or nothing else."""
    low, high = features.min(), features.max()
    if low == high and (high == 0 or features.shape[1] > 1):
        what = f"is {high:g} throughout" if high else "is all zeros"
        raise InputError(
            f"{place}: {what}, so it shows nothing. Extract it again"
        )
    if cell := no_data_cell(features):
        raise InputError(
            f"{place}: row {cell[0]}, column {cell[1]} holds "
            f"{features[cell]:g}, a no-data value and not a feature. Extract "
            "it again"
        )


def refuse_impossible_duration(
    rows: int, duration: float, place: str, rate: float | None = None
) -> None:
    """Stop if a duration is over ten times what `rows` of features cover.

    `rate` is in rows a second. Without it, the slowest usual rate is assumed.
    """
    covered = rows / rate if rate else rows * LONGEST_ROW
    if duration > SLACK * covered:
        raise InputError(
            f"{place}: the duration is {duration:g} s, but its {rows:,} rows "
            f"of features cover {'about' if rate else 'at most'} "
            f"{covered:.4g} s. {UNITS}"
        )
