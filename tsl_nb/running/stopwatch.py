"""Times a short cut against its plain form, for the chapters on speed."""

from collections.abc import Callable
from time import process_time

from torch import Tensor

type Form = Callable[[], Tensor]


def seconds(form: Form) -> float:
    """The CPU time of a pass forwards and backwards."""
    start, passes = process_time(), 0
    # Longer than one tick of the clock, which is 16 ms on Windows.
    while (spent := process_time() - start) < 0.02:
        form().sum().backward()
        passes += 1
    return spent / passes


def race(plain: Form, fast: Form) -> None:
    """Print how the two compare. They take turns, and each counts its best."""
    times = [(seconds(plain), seconds(fast)) for _ in range(3)]
    before, after = map(min, zip(*times))
    print(f"The plain form takes {before / after:.1f} times as long.")
