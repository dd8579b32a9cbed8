"""Tables from start to finish: plan, launch, collect, save.

`tsl table` and `tables.ipynb` both call `run_table`. All tables share the
folder `runs/tables` unless another is named, so that a row which one table
has trained is there for the next.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.places import shown, without_places
from tsl_nb.data.workspace import say, workspace
from tsl_nb.encoders.interface import Settings
from tsl_nb.runs.modules import Modules, load_modules
from tsl_nb.runs.resuming import PLACES
from tsl_nb.runs.settings import as_meant
from tsl_nb.runs.validation import complaint
from tsl_nb.tables.collecting import collect, folder_name
from tsl_nb.tables.estimating import estimate
from tsl_nb.tables.launching import launch
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import (
    GROUPS,
    Planned,
    find_table,
    identifier,
    listing,
    plan,
)
from tsl_nb.tables.remarks import kept_settings, notes
from tsl_nb.tables.rows import departures, overruled
from tsl_nb.tables.showing import grids, save
from tsl_nb.tables.slurm import slurm_options
from tsl_nb.tables.table import Table
from tsl_nb.training.recipes import Values

type Result = Outcome | list[Outcome] | str


class Options(Settings):
    """How to run a table, as against what to train."""

    seeds: int = Field(3, ge=1, le=100)
    jobs: int | None = Field(None, ge=1, le=10_000)
    cluster: Literal["slurm", "local"] | None = None
    slurm: str = ""
    dry_run: bool = False


def take_options(given: Values) -> Options:
    """Take the options out of `given`, which leaves the settings."""
    named = {k: given.pop(k) for k in Options.model_fields if k in given}
    try:
        options = Options(**named)
    except ValidationError as error:
        raise InputError(complaint(error)) from None
    if options.slurm and options.cluster != "slurm":
        raise InputError("slurm holds options for cluster slurm: set that too")
    slurm_options(options.slurm)
    return options


def stem_of(name: str, given: Values, planned: list[Planned]) -> str:
    """A name for the files, so that other settings or data replace none."""
    if not given.keys() - {"device"}:
        return name
    settings = sorted((k, str(given[k])) for k in given.keys() - PLACES)
    data = sorted({run.identity.data for run in planned if run.identity})
    if "dataset" in given:
        folder = folder_name(str(as_meant("dataset", given["dataset"])))
        name += "-" + re.sub(r"\W+", "-", folder)
    return f"{name}-{digest(settings, data)[:6]}"


def run_table(
    table: str | Path,
    run_dir: str | Path | None = None,
    *,
    module: Modules = None,
    **given: Any,
) -> Result:
    """Train and score a table's rows; with `dry_run`, list and estimate them.

    A name such as "all" gives an outcome for each of its tables. `module`
    names the files or modules that register the user's own models.
    """
    try:
        load_modules(module)
        return carry_out(table, run_dir, take_options(given), given)
    except (InputError, OSError) as error:  # a notebook keeps the message
        raise InputError(without_places(str(error))) from None


def is_blocked(planned: list[Planned]) -> bool:
    """Whether there are runs, and none of them can be trained."""
    return bool(planned) and all(run.problem for run in planned)


def warnings_of(tables: list[Table], given: Values) -> list[str]:
    """What the user should hear of their settings before any training."""
    return [
        f"{table.name}: {line}" if len(tables) > 1 else line
        for table in tables
        for line in kept_settings(overruled(table, given))
        + departures(table, given)
    ]


def conclude(
    table: Table, given: Values, planned: list[Planned], folder: Path
) -> Outcome:
    """Collect a table, and save it unless it had no data at all."""
    outcome = collect(table, given, planned)
    if not is_blocked(planned):
        stem = folder / stem_of(table.name, given, planned)
        folder.mkdir(parents=True, exist_ok=True)
        save(outcome, stem)
        say(f"Saved {shown(stem)}.csv, .md, .tex and .json")
    return outcome


def carry_out(
    name: str | Path, run_dir: str | Path | None, how: Options, given: Values
) -> Result:
    group = GROUPS.get(str(name).lower())
    tables, identify = group or [find_table(name)], identifier()
    folder = Path(str(run_dir or workspace().runs / "tables")).expanduser()
    plans = [
        plan(t, how.seeds, given, folder / "runs", identify) for t in tables
    ]
    # One launch for all, so that no GPU idles at the end of each table.
    every = [
        replace(run, table=table.name) if group else run
        for table, planned in zip(tables, plans)
        for run in planned
    ]
    warnings = warnings_of(tables, given)
    if how.dry_run:
        return listing(every, warnings + estimate(every, identify))
    problems = dict.fromkeys(run.problem for run in every if run.problem)
    if is_blocked(every):
        first = f"{tables[0].name}, row {every[0].row!r}: {every[0].problem}"
        raise InputError(". ".join(problems) if group else first)
    say(*warnings, *(f"blocked: {problem}" for problem in problems))
    launch(every, how.jobs, how.cluster, how.slurm)
    outcomes = [conclude(t, given, p, folder) for t, p in zip(tables, plans)]
    return outcomes if group else outcomes[0]


def outcomes_of(result: Result) -> list[Outcome]:
    """The outcomes in a result; a dry run has none."""
    if isinstance(result, str):
        return []
    return result if isinstance(result, list) else [result]


def table_text(result: Result) -> str:
    """What a terminal shows."""
    parts = [result] if isinstance(result, str) else []
    for outcome in outcomes_of(result):
        parts.append("\n".join(notes(outcome)))
        parts += (g.to_string(index=False, na_rep="") for g in grids(outcome))
    return "\n\n".join(parts)


def stop_on_failures(result: Result) -> None:
    """Once all is shown and saved, a failed row fails the command."""
    if not (failed := [o for o in outcomes_of(result) if o.failures]):
        return
    if isinstance(result, Outcome):
        raise InputError(f"these rows failed: {'; '.join(result.failures)}")
    names = ", ".join(outcome.table.name for outcome in failed)
    raise InputError(
        f"rows failed or lack their data in these tables: {names}"
    )
