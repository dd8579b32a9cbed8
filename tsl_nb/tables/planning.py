from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.checks import videos_of
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.features import file_stamp
from tsl_nb.runs.preparing import (
    checked_dataset,
    glove_of,
    settle,
    splits_stamp,
)
from tsl_nb.runs.resuming import CHECKPOINT, PLACES
from tsl_nb.runs.settings import choice, configure
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.tables.apgn import APGN_TABLES
from tsl_nb.tables.mhst import MHST_TABLES
from tsl_nb.tables.table import Row, Table, read_table
from tsl_nb.training.recipes import Values

TABLES = {table.name: table for table in APGN_TABLES + MHST_TABLES}


def find_table(name: str | Path) -> Table:
    """A table of the papers, or one from a TOML file."""
    if str(name).lower().endswith(".toml"):
        return read_table(Path(name).expanduser())
    return TABLES[
        choice("table", str(name).lower(), [*TABLES, "or a .toml file"])
    ]


def row_settings(table: Table, row: Row, given: Values) -> Values:
    """The settings of a trained row, less the seed."""
    own = row.settings or {}
    settings = table.settings | given | own
    dataset = str(given.get("dataset", "")).lower()
    if "features" in given:
        settings["features"] = given["features"]
    elif dataset not in ("", table.settings.get("dataset", dataset)):
        settings.pop("features", None)
    return settings


@dataclass(frozen=True)
class Planned:
    """One seed of one row. With a `problem`, it cannot be trained."""

    row: str
    settings: Values
    folder: Path
    problem: str = ""

    def file(self, suffix: str) -> Path:
        """A file beside the run's folder."""
        return self.folder.with_name(self.folder.name + suffix)

    @property
    def state(self) -> str:
        if self.problem:
            return "blocked"
        if (self.folder / "metrics.json").exists():
            return "finished"
        if self.file(".error").exists():
            return "failed"
        return "begun" if (self.folder / CHECKPOINT).exists() else "to do"


def plan(
    table: Table, seeds: int, given: Values, folder: Path
) -> list[Planned]:
    """Every run of a table. A wrong setting stops it; missing data block their rows."""

    @cache
    def opened(
        name: str, features: str | None, fps: float | None
    ) -> tuple[Dataset, str]:
        data = checked_dataset(name, features, fps)
        return data, digest(
            splits_stamp(data), data.store.stamp(list(videos_of(data)))
        )

    def name_of(settings: Values) -> str:
        config = configure(settings)
        dataset, stamp = opened(config.dataset, config.features, config.fps)
        config, _, text = settle(settings, dataset)
        glove = None if text else glove_of(dataset, config)
        words = (
            text.towers.fingerprint if text else glove and file_stamp(glove)
        )
        final = config.model_dump(exclude=PLACES | {"seed"})
        return (
            f"{config.model}-{digest(final, stamp, words, code_stamp())[:12]}"
        )

    planned = []
    for row in (row for row in table.rows if row.settings is not None):
        settings, name, problem = row_settings(table, row, given), "", ""
        try:
            first = configure(settings).seed
        except InputError as error:
            raise InputError(
                f"{table.name}, row {row.name!r}: {error}"
            ) from None
        try:
            name = name_of(settings)
        except (InputError, OSError) as error:
            problem = str(error)
        planned += [
            Planned(
                row.name,
                settings | {"seed": n},
                folder / f"{name}-{n}",
                problem,
            )
            for n in range(first, first + seeds)
        ]
    return planned


def listing(planned: list[Planned]) -> str:
    """A line for each run, and each problem once."""
    wide = max((len(run.row) for run in planned), default=0)
    lines = [
        f"{run.row:<{wide}}  seed {run.settings['seed']}  {run.state:<8}  "
        + ("" if run.problem else str(run.folder))
        for run in planned
    ]
    left = {
        run.folder
        for run in planned
        if run.state not in ("finished", "blocked")
    }
    problems = dict.fromkeys(run.problem for run in planned if run.problem)
    return "\n".join(
        [*lines, *problems, f"Distinct runs to train: {len(left)}"]
    )
