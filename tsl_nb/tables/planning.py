"""Which runs a table needs, and which of them exist already.

A run's folder is named by everything that decides it. That one idea does
three jobs. Rows that are the same run get the same folder, also across
tables. A table that was stopped finds its finished runs. And a run from other
code, data or settings is never found. Making a plan trains nothing, and
writes only to the cache.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tsl_nb.base.errors import InputError
from tsl_nb.data.places import shown, without_places
from tsl_nb.data.syntax import Library
from tsl_nb.runs.identity import Identifier, Identity, is_finished
from tsl_nb.runs.resuming import CHECKPOINT
from tsl_nb.runs.settings import modules_of
from tsl_nb.runs.validation import choice
from tsl_nb.tables.apgn import APGN_TABLES
from tsl_nb.tables.mhst import MHST_TABLES
from tsl_nb.tables.rows import refuse_merged_rows, row_config, row_settings
from tsl_nb.tables.table import Row, Table, read_table
from tsl_nb.training.recipes import Values

TABLES = {table.name: table for table in APGN_TABLES + MHST_TABLES}

GROUPS = {
    "all": APGN_TABLES + MHST_TABLES,
    "apgn-all": APGN_TABLES,
    "mhst-all": MHST_TABLES,
}

type State = Literal[
    "blocked", "finished", "failed", "begun", "submitted", "to do"
]


def find_table(name: str | Path) -> Table:
    """A table of the papers, or one from a TOML file."""
    if str(name).lower().endswith(".toml"):
        return read_table(Path(name).expanduser())
    choices = [*TABLES, *GROUPS, "or a .toml file"]
    return TABLES[choice("table", str(name).lower(), choices)]


@dataclass(frozen=True)
class Planned:
    """One seed of one row, or one fold of that. With a `problem`, it cannot be trained."""

    row: str
    settings: Values
    folder: Path
    problem: str = ""
    identity: Identity | None = None
    table: str = ""  # its name, if there are several
    # What registers its model and that of its start, if they are the user's.
    modules: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.table, self.row, self.turn]))

    @property
    def turn(self) -> str:
        """What tells it from the other runs of its row."""
        named = (name for name in ("seed", "fold") if name in self.settings)
        return ", ".join(f"{name} {self.settings[name]}" for name in named)

    def file(self, suffix: str) -> Path:
        """A file beside the run's folder."""
        return self.folder.with_name(self.folder.name + suffix)

    @property
    def state(self) -> State:
        if self.problem:
            return "blocked"
        if is_finished(self.folder):
            return "finished"
        if self.file(".error").exists():
            return "failed"
        if (self.folder / CHECKPOINT).exists():
            return "begun"
        return "submitted" if self.file(".job").exists() else "to do"


def identifier() -> Identifier:
    """Each run gets a new kernel, so what counts is the code on disk now."""
    return Identifier(Library())


def folds_of(table: Table, row: Row, given: Values) -> list[Values]:
    """The settings of each of a row's folds; with no folds, its own."""
    settings = row_settings(table, row, given)
    if "fold" in settings:
        raise InputError(
            f"{table.name}: a table runs every fold. Leave fold out"
        )
    folds = row_config(table, row, given).folds or 0
    return [settings | {"fold": fold} for fold in range(folds)] or [settings]


def plan(
    table: Table,
    seeds: int,
    given: Values,
    folder: Path,
    identify: Identifier | None = None,
) -> list[Planned]:
    """Every run of a table. A wrong setting stops it; missing data block their rows."""
    refuse_merged_rows(table, given)
    identify, planned = identify or identifier(), []
    for row in table.trained:
        config = row_config(table, row, given)
        first, modules = config.seed, modules_of(config)
        for settings in folds_of(table, row, given):
            identity, name, problem = None, "", ""
            try:
                identity = identify(settings)
                name = identity.name
            except (InputError, OSError) as error:
                problem = without_places(str(error))
            for seed in range(first, first + seeds):
                own = settings | {"seed": seed}
                place = folder / f"{name}-{seed}"
                planned.append(
                    Planned(
                        row.name,
                        own,
                        place,
                        problem,
                        identity,
                        modules=modules,
                    )
                )
    return planned


def unfinished(planned: list[Planned]) -> list[Planned]:
    """The distinct runs that are left to train. First seeds go first."""
    distinct = {run.folder: run for run in planned if not run.problem}
    left = (run for run in distinct.values() if run.state != "finished")
    return sorted(left, key=lambda run: run.settings["seed"])


def listing(planned: list[Planned], remarks: Iterable[str] = ()) -> str:
    """A line for each run, each problem once, the `remarks`, and the count."""
    names = [f"{run.table}  {run.row}".strip() for run in planned]
    wide = max(map(len, names), default=0)
    lines = [
        f"{name:<{wide}}  {run.turn}  {run.state:<9}  "
        + ("" if run.problem else shown(run.folder))
        for name, run in zip(names, planned)
    ]
    problems = dict.fromkeys(run.problem for run in planned if run.problem)
    count = f"Distinct runs to train: {len(unfinished(planned))}"
    return "\n".join([*lines, *problems, *remarks, count])
