"""What a table found.

An `Outcome` holds every seed's scores, in a few kilobytes of JSON that name no
path of the user's. Means, spreads and verdicts are worked out when it is shown.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.files import read_json, read_text
from tsl_nb.data.places import unnamed, without_places
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.scoring import answer
from tsl_nb.runs.settings import configure
from tsl_nb.tables.planning import Planned
from tsl_nb.tables.rows import overruled
from tsl_nb.tables.runner import shareable
from tsl_nb.tables.table import SPEED, WEIGHTS, Table
from tsl_nb.training.recipes import Values

type Scores = dict[str, float]


class Exam(NamedTuple):
    """What a row was scored on. Only rows with equal exams can be compared."""

    split: str
    sentences: str  # a hash of them and their spans


class Outcome(BaseModel):
    """A table, and what came of running it."""

    table: Table
    given: Values = {}  # the settings that override the table's
    overruled: dict[
        str, list[str]
    ] = {}  # by setting: rows that kept their own
    split: str = "test"  # "test or val", if the rows differ in that
    exams: dict[str, Exam] = {}  # by row
    same: list[list[str]] = []  # rows that are one and the same run
    generated: bool = False  # whether any score is on generated videos
    scores: dict[str, list[Scores]] = {}  # by row: one for each finished seed
    blind: dict[str, Scores] = {}
    blind_exams: dict[str, Exam] = {}
    failures: dict[str, str] = {}  # by row

    @classmethod
    def load(cls, path: str | Path) -> Outcome:
        return cls(**read_json(Path(path)))

    def values(self, row: str, measure: str) -> list[float]:
        return [s[measure] for s in self.scores.get(row, []) if measure in s]


def cost(run: Run, settings: Values) -> Scores:
    """How fast a finished run answers, and how large it is.

    Speed is measured here and not in training, so that all rows are timed in
    one process, one after another. The weights leave out word vectors.
    """
    job = prepare(settings)
    model = run.load_model().to(pick_device(job.config.device))
    records = job.val[:256]
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 10:
        start = time.perf_counter()
        answer(model, job.config, job.corpus, records)
        seconds.append(time.perf_counter() - start)
    parts = (
        part for part in model.modules() if not isinstance(part, WordVectors)
    )
    weights = sum(
        w.numel() for part in parts for w in part.parameters(recurse=False)
    )
    return {SPEED: len(records) / min(seconds), WEIGHTS: weights / 1e6}


def finished_run(planned: Planned) -> Run:
    """The run that was planned, or the reason that there is none."""
    if (state := planned.state) == "failed":
        raise InputError(read_text(planned.file(".error")))
    if state != "finished":
        raise InputError(planned.problem or "it has not finished")
    run = open_run(planned.folder)
    if planned.identity and run.stamps["code"] != planned.identity.code:
        raise InputError(f"{run.folder}: other code trained it. Delete it")
    if "detailed" not in run.metrics:
        raise InputError(
            f"{run.config.dataset}: has no start and end times to score against"
        )
    return run


def folder_name(dataset: str) -> str:
    """A short name for a data set. Others may have the same."""
    folder = Path(dataset).expanduser().resolve()
    return built_in(dataset) or unnamed(folder.name, folder)


class Blind(NamedTuple):
    """The blind baselines of one data set, and the first row that uses it."""

    dataset: str
    row: str
    exam: Exam
    scores: dict[str, Scores]


def add_blind(outcome: Outcome, found: Collection[Blind]) -> None:
    """List the baselines, with as much of a name as tells them apart."""
    folders = Counter(each.dataset for each in found)
    for each in found:
        label = f", {each.dataset}" if len(found) > 1 else ""
        if folders[each.dataset] > 1:
            label += f" of {each.row}"
        for name in sorted(each.scores.keys() - {"shuffled clips"}):
            outcome.blind[name + label] = each.scores[name]
            outcome.blind_exams[name + label] = each.exam


def same_runs(planned: list[Planned]) -> list[list[str]]:
    """The groups of rows that have exactly the same runs."""
    folders, rows = defaultdict(list), defaultdict(list)
    for run in planned:
        if not run.problem:
            folders[run.row].append(run.folder)
    for row, own in folders.items():
        rows[tuple(own)].append(row)
    return [group for group in rows.values() if len(group) > 1]


def shareable_table(table: Table) -> Table:
    """The table with no absolute path among its settings."""
    rows = [
        row.model_copy(update={"settings": shareable(row.settings)})
        if row.settings
        else row
        for row in table.rows
    ]
    return table.model_copy(
        update={"settings": shareable(table.settings), "rows": rows}
    )


def collect(table: Table, given: Values, planned: list[Planned]) -> Outcome:
    """Read the runs' scores."""
    outcome = Outcome(
        table=shareable_table(table),
        given=shareable(given),
        overruled=overruled(table, given),
        same=same_runs(planned),
    )
    blind: dict[tuple[str, Exam], Blind] = {}
    for each in planned:
        try:
            run = finished_run(each)
        except InputError as error:
            outcome.failures[each.row] = without_places(str(error))
            continue
        assert each.identity
        metrics, splits = run.metrics, each.identity.splits
        split, dataset = metrics["detailed"], configure(each.settings).dataset
        exam = outcome.exams[each.row] = Exam(split, splits[split])
        outcome.generated |= built_in(dataset) == "shapes"
        scores = metrics[split]
        if {SPEED, WEIGHTS} & set(table.measures):
            scores |= cost(run, each.settings)
        rounded = {name: round(value, 3) for name, value in scores.items()}
        outcome.scores.setdefault(each.row, []).append(rounded)
        # A blind guess follows from the training labels, whatever the features.
        blind.setdefault(
            (splits["train"], exam),
            Blind(folder_name(dataset), each.row, exam, metrics["baselines"]),
        )
    add_blind(outcome, blind.values())
    scored_on = sorted({exam.split for exam in outcome.exams.values()})
    outcome.split = " or ".join(scored_on) or outcome.split
    return outcome
