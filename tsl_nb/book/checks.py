"""Checks that teach.

A student whose answer is wrong should read more than "AssertionError". A failed
check shows the input, what was expected and what came, and gives a hint. Most
wrong answers are one of a few, and each of those gives a particular wrong
value: a check lists them, and names the mistake that it recognises.
"""

import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stderr
from typing import Any

import numpy as np

from tsl_nb.base.style import values
from tsl_nb.task.spans import Array, iou

type Mistakes = Mapping[str, Any] | None


class NotYet(AssertionError):
    """A student's answer is wrong."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [f"Not yet: {self}"]


def numbers(value: Any) -> Array:
    """Tensors, arrays, lists, or lists of those, as one array."""
    if isinstance(value, list | tuple | Iterator):
        return np.array([numbers(part) for part in value], dtype=float)
    if value is None:  # NumPy would make it a NaN
        raise TypeError("None is no number")
    return values(value).astype(float)


def shown(value: Any) -> str:
    """A value as a student would type it; of a large one, its shape."""
    if callable(value):
        return str(value.__name__)
    if isinstance(value, list | tuple):
        inside = ", ".join(map(shown, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    if isinstance(value, str):
        return repr(value)
    array = values(value)
    if array.size > 48:
        return f"<numbers of shape {array.shape}>"
    if array.ndim:
        return shown(array.tolist())
    return f"{array.item():.4g}" if array.dtype.kind == "f" else str(array)


def check(
    got: Any, expected: Any, mistakes: Mistakes = None, hint: str = ""
) -> None:
    """Fail unless `got` holds the numbers of `expected`, to four decimals.

    `mistakes` maps each hint to the wrong value that earns it. Any other wrong
    value earns `hint`.
    """
    wanted = f"Expected {shown(expected)}"
    if got is None:
        raise NotYet(f"{wanted}, and got None.\nHint: Is a `return` missing?")
    try:
        got = numbers(got)
    except TypeError, ValueError:
        raise NotYet(
            f"{wanted}, and got {got!r:.200}.\nHint: {hint}"
        ) from None

    def same(other: Any) -> bool:
        other = numbers(other)
        return bool(got.shape == other.shape) and np.allclose(
            got, other, rtol=1e-4, atol=1e-4, equal_nan=True
        )

    if same(expected):
        return
    hints = [text for text, wrong in (mistakes or {}).items() if same(wrong)]
    if not hints and got.shape != (shape := numbers(expected).shape):
        hints += [f"The shape is {got.shape}, and should be {shape}.", hint]
    elif np.isnan(got).any():
        hints.append(
            "There is a NaN: look for 0 / 0, or a root of less than 0."
        )
    advice = (
        f"\nHint: {' '.join(hints).strip() or hint}" if hints or hint else ""
    )
    raise NotYet(f"{wanted}, and got {shown(got)}.{advice}")


def expect(
    function: Callable[..., Any],
    *arguments: Any,
    gives: Any,
    hint: str,
    mistakes: Mistakes = None,
) -> None:
    """Call a student's function on copies of the arguments, and `check` it."""
    call = f"{function.__name__}({', '.join(map(shown, arguments))})"
    try:
        # nbgrader gives no points to a cell that prints a warning.
        with redirect_stderr(sys.stdout):
            got = function(*copy.deepcopy(arguments))
            check(got, gives, mistakes, hint)
    except NotYet as wrong:
        raise NotYet(f"{call}\n{wrong}") from None
    except NotImplementedError:
        raise NotYet(
            "write your code in place of `raise NotImplementedError()`, "
            "and run that cell again."
        ) from None
    except Exception as error:
        # Its own traceback shows the student's line.
        error.add_note(f"In {call}\nExpected {shown(gives)}.\nHint: {hint}")
        raise


def miou(spans: Any, truth: Any) -> float:
    """The mean IoU of (sentence, 2) answers, as a percentage."""
    return round(100 * float(iou(numbers(spans), numbers(truth)).mean()), 1)
