"""One table from start to finish: plan, launch, collect, save.

`tsl table` and `tables.ipynb` both call `run_table`. All tables share the
folder `runs/tables` unless another is named, so that a row which one table
has trained is there for the next.
"""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.places import shown, without_places
from tsl_nb.data.workspace import say, workspace
from tsl_nb.encoders.interface import Settings
from tsl_nb.runs.resuming import PLACES
from tsl_nb.runs.settings import as_meant, complaint
from tsl_nb.tables.collecting import collect, folder_name
from tsl_nb.tables.launching import launch
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import Planned, find_table, listing, plan
from tsl_nb.tables.remarks import kept_settings, notes
from tsl_nb.tables.rows import overruled
from tsl_nb.tables.showing import grids, save
from tsl_nb.tables.slurm import slurm_options
from tsl_nb.training.recipes import Values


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
    table: str | Path, run_dir: str | Path | None = None, **given: Any
) -> Outcome | str:
    """Train and score a table's rows; with `dry_run`, only list them."""
    try:
        return carry_out(table, run_dir, take_options(given), given)
    except (InputError, OSError) as error:  # a notebook keeps the message
        raise InputError(without_places(str(error))) from None


def carry_out(
    name: str | Path, run_dir: str | Path | None, how: Options, given: Values
) -> Outcome | str:
    table = find_table(name)
    folder = Path(str(run_dir or workspace().runs / "tables")).expanduser()
    planned = plan(table, how.seeds, given, folder / "runs")
    kept = kept_settings(overruled(table, given))
    if how.dry_run:
        return "\n".join([listing(planned), *kept])
    if planned and all(run.problem for run in planned):
        first = planned[0]
        raise InputError(f"{table.name}, row {first.row!r}: {first.problem}")
    say(*kept)
    launch(planned, how.jobs, how.cluster, how.slurm)
    outcome = collect(table, given, planned)
    stem = folder / stem_of(table.name, given, planned)
    folder.mkdir(parents=True, exist_ok=True)
    save(outcome, stem)
    say(f"Saved {shown(stem)}.csv, .md, .tex and .json")
    return outcome


def table_text(outcome: Outcome | str) -> str:
    """What a terminal shows."""
    if isinstance(outcome, str):
        return outcome
    texts = (grid.to_string(index=False, na_rep="") for grid in grids(outcome))
    return "\n\n".join(["\n".join(notes(outcome)), *texts])


def stop_on_failures(outcome: Outcome | str) -> None:
    """Once all is shown and saved, a failed row fails the command."""
    if isinstance(outcome, Outcome) and outcome.failures:
        raise InputError(f"these rows failed: {'; '.join(outcome.failures)}")
