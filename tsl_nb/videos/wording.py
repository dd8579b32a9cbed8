"""Times and names, as people read them."""

import unicodedata
from collections.abc import Sequence

from tsl_nb.videos.timeline import Stretch

MEANING = "Scores run from 0 to 1, on one scale for all videos. They are not probabilities."


def clock(seconds: float) -> str:
    """Such as 1:05.2, or 1:00:05.2."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def missing_text(missing: Sequence[Stretch]) -> str:
    """Which seconds of a video could not be read."""
    some = ", ".join(f"{start:g} to {end:g} s" for start, end in missing[:20])
    more = f" and {len(missing) - 20} more stretches" * (len(missing) > 20)
    return f"missing (damaged or cut off): {some}{more}" if missing else ""


def legible(text: str) -> str:
    """One line, with no control character. A file's name need not even be Unicode."""
    return "".join(
        " " if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c
        for c in text
    )
