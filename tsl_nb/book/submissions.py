"""What students handed in: whose file it is, which lab, and which cells to run.

A file's name is not trusted to say which lab it is, and neither are its checks:
the lab is known by its cells, and every check comes from the lab's source.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_text

LARGEST = 100 * 10**6  # bytes
LITTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini")


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell of code."""

    source: str
    marks: dict[str, Any] = field(default_factory=dict)  # nbgrader's metadata

    @property
    def name(self) -> str:
        return str(self.marks.get("grade_id", ""))

    @property
    def is_answer(self) -> bool:
        return bool(self.marks.get("solution"))

    @property
    def is_check(self) -> bool:
        return bool(self.marks.get("grade")) and not self.is_answer

    @property
    def heading(self) -> str:
        return self.source.strip().partition("\n")[0].strip()


def read_cells(path: Path) -> list[Cell]:
    """The code of a notebook, which need not be valid in every other way."""
    if not path.is_file():
        raise InputError(f"{path}: holds no notebook")
    if path.stat().st_size > LARGEST:
        raise InputError(f"{path}: is over {LARGEST // 10**6} MB")
    try:
        cells = [
            Cell(
                "".join(cell["source"]),
                dict(cell.get("metadata", {}).get("nbgrader", {})),
            )
            for cell in json.loads(read_text(path))["cells"]
            if cell["cell_type"] == "code"
        ]
        for cell in cells:
            cell.source.encode()  # JSON can hold what no kernel can be sent
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(f"{path}: is not a notebook") from None
    return cells


def places(lab: Sequence[Cell], work: Sequence[Cell]) -> dict[Cell, int]:
    """Where each of the lab's named cells is in a student's work, if anywhere.

    Some editors drop the metadata, so a cell is also known by its first line.
    A copy of a cell has both: the last of them counts, as in nbgrader.
    """
    found = {}
    headings = [cell.heading for cell in lab]
    for cell in (cell for cell in lab if cell.name):
        unique = headings.count(cell.heading) == 1
        fit, place = max(
            (
                (
                    (other.name == cell.name)
                    + (unique and other.heading == cell.heading),
                    place,
                )
                for place, other in enumerate(work)
            ),
            default=(0, 0),
        )
        if fit:
            found[cell] = place
    return found


def to_run(lab: Sequence[Cell], work: Sequence[Cell]) -> list[Cell]:
    """A student's cells up to the last check, with the lab's own checks.

    A check stays where the student has it, but never comes before its answer.
    A missing one goes in before the next answer. The lab's opening cells come
    first if the student has changed them.
    """
    found = places(lab, work)
    fixed = [
        c for c in lab if c.is_check or (c.marks.get("locked") and c.name)
    ]
    replaced = {found.get(cell) for cell in fixed}
    answers = {found.get(cell) for cell in lab if cell.is_answer}
    # A student's metadata must not make a cell count as a check.
    order: list[tuple[float, Cell]] = [
        (place, Cell(cell.source, {"solution": place in answers}))
        for place, cell in enumerate(work)
        if place not in replaced
    ]
    sources, answer = {cell.source for cell in work}, None
    for number, cell in enumerate(lab):
        if cell.is_answer:
            answer = cell
        elif cell in fixed:
            later = (found.get(c) for c in lab[number:] if c.is_answer)
            following = next((p for p in later if p is not None), len(work))
            place = found.get(cell, following - 0.5)
            if answer in found:
                place = max(place, found[answer] + 0.25)
            order.append((place, cell))
        elif answer is None and cell.source not in sources:
            order.append((-1, cell))
    cells = [cell for _, cell in sorted(order, key=lambda pair: pair[0])]
    while cells and not cells[-1].is_check:
        cells.pop()
    return cells


def handed_in(folder: Path) -> list[Path]:
    """The files in and below a folder, and its empty folders. Links are not entered."""
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if not LITTER.fullmatch(path.name):
            inside = path.is_dir(follow_symlinks=False) and handed_in(path)
            found += inside or [path]
    return found


def students(
    folder: Path, paths: Sequence[Path], labs: Sequence[str]
) -> dict[Path, str]:
    """Whose each file is: the first name in its path that sets it apart.

    A lab's name does not count, and nor does a folder that holds everything,
    unless nothing else is left.
    """
    short = {form for lab in labs for form in (lab, lab.partition("_")[0])}
    either = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
    lab_name = re.compile(rf"(?<![^\W_])({either})(?![^\W_])", re.IGNORECASE)
    parts = {path: path.relative_to(folder).parts for path in paths}
    shared = 0
    while len({p[: shared + 1] for p in parts.values()}) == 1 and all(
        len(p) > shared + 1 for p in parts.values()
    ):
        shared += 1

    def student(path: Path) -> str:
        *folders, name = parts[path]
        if not path.is_dir():
            name = Path(name).stem.removesuffix(".ipynb")
        for part in [*folders[shared:], name, *reversed(folders[:shared])]:
            if rest := lab_name.sub("", part).strip(" _-."):
                return rest
        return name

    return {path: student(path) for path in paths}
