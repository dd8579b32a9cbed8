"""Grids, spans and scopes as text, for comparisons and failures alike."""

from collections.abc import Iterable, Sequence

from tsl_nb.analysis.answers import Answers
from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.tables.latex import Grid
from tsl_nb.videos.wording import legible

GENERATED = "These are scores on generated videos, not on real ones."


def aligned(grid: Grid, side: str = ">") -> str:
    """Columns for a terminal: the first on the left, and the rest on `side`."""
    rows = [[legible(cell) for cell in row] for row in grid]
    widths = [max(map(len, column)) for column in zip(*rows)]
    sides = "<" + side * len(widths)
    return "\n".join(
        "  ".join(
            f"{c:{s}{w}}" for c, s, w in zip(row, sides, widths)
        ).rstrip()
        for row in rows
    )


def times(spans: Iterable[Sequence[float]]) -> str:
    """Such as "2.0 to 7.5 s, 12.0 to 14.0 s"."""
    listed = (f"{span[0]:.1f} to {span[1]:.1f} s" for span in spans)
    return ", ".join(listed) or "none"


def scope(sentences: int, videos: int, split: str | None) -> str:
    where = f", on {split}" if split else ""
    return (
        f"{sentences:,} sentence{'s' * (sentences != 1)} of "
        f"{videos:,} video{'s' * (videos != 1)}{where}"
    )


def split_of(answers: Answers) -> str | None:
    is_fold = answers.origin.settings.get("folds")
    split = answers.truth.split
    return "held-out folds" if is_fold and split == "test" else split


def generated(answers: Answers) -> list[str]:
    """A warning, if the videos are the built-in ones."""
    dataset, name = (
        answers.truth.dataset,
        answers.origin.settings.get("dataset"),
    )
    is_generated = built_in(name or "") == "shapes" or (
        dataset is not None and dataset.store.extractor.get("name") == "shapes"
    )
    return [GENERATED] * is_generated


def inheritance(findings: Iterable[str]) -> list[str]:
    """What a run that started from another kept, and why its scores may flatter."""
    return [
        line.split(maxsplit=1)[1] + "."
        for line in findings
        if "start_from:" in line
        and (line.startswith("warning") or "weights, from" in line)
    ]


def check_count(name: str, count: int) -> None:
    if count < 0:
        raise InputError(f"{name} must be 0 or more, not {count}")
