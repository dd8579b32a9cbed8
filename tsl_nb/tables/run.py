import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.workspace import say, workspace
from tsl_nb.encoders.interface import Settings
from tsl_nb.runs.settings import complaint
from tsl_nb.tables.launching import launch, slurm_options
from tsl_nb.tables.outcome import Outcome, collect
from tsl_nb.tables.planning import find_table, listing, plan
from tsl_nb.tables.showing import HARMLESS, cells, notes, save, verdicts


class Options(Settings):
    """How to run a table, as against what to train."""

    seeds: int = Field(3, ge=1, le=100)
    jobs: int | None = Field(None, ge=1, le=10_000)
    cluster: Literal["slurm", "local"] | None = None
    slurm: str = ""
    dry_run: bool = False


def stem_of(name: str, given: dict[str, Any]) -> str:
    """A name for the files, so that a run on other settings replaces none."""
    changed = sorted(
        (k, str(v)) for k, v in given.items() if k not in HARMLESS - {"seed"}
    )
    data = re.sub(r"\W+", "-", Path(str(given.get("dataset", ""))).name)
    return "-".join(
        filter(None, [name, data, digest(changed)[:6] * bool(changed)])
    )


def run_table(
    table: str | Path, run_dir: str | Path | None = None, **given: Any
) -> Outcome | str:
    """Train and score a table's rows; with `dry_run`, only list them."""
    try:
        how = Options(
            **{k: given.pop(k) for k in Options.model_fields if k in given}
        )
    except ValidationError as error:
        raise InputError(complaint(error)) from None
    if how.slurm and how.cluster != "slurm":
        raise InputError("slurm holds options for cluster slurm: set that too")
    slurm_options(how.slurm)
    found = find_table(table)
    folder = Path(str(run_dir or workspace().runs / "tables")).expanduser()
    planned = plan(found, how.seeds, given, folder / "runs")
    if how.dry_run:
        return listing(planned)
    if planned and all(run.problem for run in planned):
        raise InputError(planned[0].problem)
    launch(planned, how.jobs, how.cluster, how.slurm)
    outcome, stem = (
        collect(found, given, planned),
        folder / stem_of(found.name, given),
    )
    folder.mkdir(parents=True, exist_ok=True)
    save(outcome, stem)
    say(f"Saved {stem}.csv, .md, .tex and .json")
    return outcome


def table_text(outcome: Outcome | str) -> str:
    """What a terminal shows."""
    if isinstance(outcome, str):
        return outcome
    frames = [
        frame for frame in (cells(outcome), verdicts(outcome)) if len(frame)
    ]
    shown = (frame.to_string(index=False, na_rep="") for frame in frames)
    return "\n\n".join(["\n".join(notes(outcome)), *shown])


def stop_on_failures(outcome: Outcome | str) -> None:
    """Once all is shown and saved, a failed row fails the command."""
    if isinstance(outcome, Outcome) and outcome.failures:
        raise InputError(f"these rows failed: {'; '.join(outcome.failures)}")
