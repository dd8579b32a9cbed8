"""Checks that teach.

A student whose answer is wrong should read more than "AssertionError". Most
wrong answers are one of a few, and each of those gives a particular wrong
value. A lab's check lists them, and names the mistake that it recognises.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from tsl_nb.base.style import values
from tsl_nb.task.spans import iou


class NotYet(AssertionError):
    """A student's answer is wrong."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [f"Not yet: {self}"]


def check(
    got: Any, expected: Any, mistakes: Mapping[str, Any] | None = None
) -> None:
    """Fail unless `got` is `expected`.

    `mistakes` maps each hint to the wrong value that earns it.
    """
    if got is None:
        raise NotYet("the function returned None. Is a `return` missing?")
    got, expected = values(got).astype(float), values(expected).astype(float)

    def same(other: Any) -> bool:
        other = values(other).astype(float)
        return got.shape == other.shape and np.allclose(
            got, other, rtol=1e-4, atol=1e-4, equal_nan=True
        )

    if same(expected):
        return
    hints = [hint for hint, wrong in (mistakes or {}).items() if same(wrong)]
    if got.shape != expected.shape:
        hints.append(
            f"The shape is {got.shape}, and should be {expected.shape}."
        )
    elif np.isnan(got).any():
        hints.append(
            "There is a NaN. Look for 0 / 0, or a softmax over nothing."
        )
    if expected.size <= 16:
        hints.append(
            f"Expected {expected.round(4).tolist()}, and got {got.round(4).tolist()}."
        )
    raise NotYet(
        " ".join(hints)
        or "The values differ. Try the small case above by hand."
    )


def miou(spans: Tensor, truth: Tensor) -> float:
    """The mean IoU of (sentence, 2) answers, as a percentage."""
    return round(100 * iou(spans.float(), truth).mean().item(), 1)
