"""A table as data: names, settings, printed figures and claims, and no code.

A row with no settings is only *quoted*: a method that we do not implement. A
*claim* says beforehand that one row should beat another, so that the result
can be read without wishful thinking.
"""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_text
from tsl_nb.encoders.interface import Settings
from tsl_nb.runs.validation import NAME_THE_MODULE
from tsl_nb.task.metrics import MEASURES, PRECISIONS

SPEED, WEIGHTS = "sentences a second", "million weights"
NO_CODE = (
    "a table is data, and may not name a module. Name it when you run the "
    f"table: {NAME_THE_MODULE}"
)


class Row(Settings):
    """One line of a table."""

    name: str = Field(min_length=1)
    # None for a row that is only quoted.
    settings: dict[str, Any] | None = Field(default_factory=dict)
    published: dict[str, float] = Field(default_factory=dict)


class Claim(NamedTuple):
    """The row `better` should beat the row `worse`."""

    better: str
    worse: str


class Table(Settings):
    """Rows, and the settings that they share."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: str
    title: str = ""
    measures: list[str] = Field(["R@1,IoU=0.5", "R@1,IoU=0.7"], min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    rows: list[Row] = Field(min_length=1, max_length=1000)
    claims: list[Claim] = Field(default_factory=list)
    note: str = ""

    @property
    def trained(self) -> list[Row]:
        """The rows that are not only quoted."""
        return [row for row in self.rows if row.settings is not None]

    @model_validator(mode="after")
    def _names_no_code(self) -> Self:
        every = self.settings, *(row.settings for row in self.rows)
        if any("module" in (settings or ()) for settings in every):
            raise ValueError(NO_CODE)
        return self

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        names = [row.name for row in self.rows]
        trained = [row.name for row in self.trained]
        known = [*MEASURES, *PRECISIONS, SPEED, WEIGHTS]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two rows are called {name!r}")
        for name in (name for claim in self.claims for name in claim):
            if name not in trained:
                raise ValueError(
                    f"a claim names {name!r}, which is no trained row"
                )
        for name in (
            *self.measures,
            *(m for r in self.rows for m in r.published),
        ):
            if name not in known:
                raise ValueError(
                    f"measure {name!r} is not one of {'; '.join(known)}"
                )
        return self


def printed(
    name: str,
    title: str,
    measures: list[str],
    settings: dict[str, Any],
    rows: list[tuple[str, dict[str, Any] | None, str]],
    claims: list[tuple[str, str]] | None = None,
    note: str = "",
) -> Table:
    """A table of a paper, to be run with the published recipes.

    A row is its name, its settings, and its figures in the order of the
    `measures`. A dash is a figure that the paper does not give.
    """

    def figures(text: str) -> dict[str, float]:
        cells = zip(measures, text.split(), strict=True)
        return {measure: float(cell) for measure, cell in cells if cell != "-"}

    return Table(
        name=name,
        title=title,
        measures=measures,
        note=note,
        settings={"preset": "paper", "model": "apgn"} | settings,
        rows=[
            Row(name=n, settings=s, published=figures(f)) for n, s, f in rows
        ],
        claims=[Claim(*pair) for pair in claims or []],
    )


def read_table(path: Path) -> Table:
    """The table that a TOML file describes."""
    try:
        return Table(**tomllib.loads(read_text(path)) | {"name": path.stem})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[-1]
        place = (
            str(x + 1) if isinstance(x, int) else x for x in problem["loc"]
        )
        cause = problem["msg"].removeprefix("Value error, ")
        cause = NO_CODE if "module" in problem["loc"] else cause
        raise InputError(
            f"{', '.join([str(path), *place])}: {cause}"
        ) from None
