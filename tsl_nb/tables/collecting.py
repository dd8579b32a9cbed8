"""From a table's run folders to its `Outcome`."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.cache import digest
from tsl_nb.data.files import read_text
from tsl_nb.data.places import unnamed, without_places
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.scoring import answer
from tsl_nb.runs.settings import configure
from tsl_nb.tables.marking import Marked, Marker, pooled
from tsl_nb.tables.outcome import CROSS_VALIDATION, Exam, Outcome, Scores
from tsl_nb.tables.planning import Planned
from tsl_nb.tables.rows import departures, overruled
from tsl_nb.tables.runner import shareable
from tsl_nb.tables.table import SPEED, WEIGHTS, Table
from tsl_nb.tables.verdicts import obstacle, paired_gain
from tsl_nb.task.metrics import summarise
from tsl_nb.training.recipes import Values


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
    scored_on = run.metrics.get("detailed")
    if not scored_on or (run.config.folds and scored_on != "test"):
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
        for name in sorted(each.scores):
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


def trials(planned: list[Planned]) -> list[list[Planned]]:
    """The runs behind each score: one seed of one row, in all its folds."""
    found = defaultdict(list)
    for run in planned:
        found[run.row, run.settings["seed"]].append(run)
    return list(found.values())


def exam_of(run: Run, splits: dict[str, str]) -> Exam:
    if run.config.folds:
        return Exam(CROSS_VALIDATION, digest(splits["train"], splits["val"]))
    return Exam(split := run.metrics["detailed"], splits[split])


def add_gains(outcome: Outcome, marked: dict[str, list[Marked]]) -> None:
    """Judge each claim on its rows' marks, as means over their seeds."""
    means = {
        row: replace(seeds[0], marks=np.mean([s.marks for s in seeds], axis=0))
        for row, seeds in marked.items()
    }
    for claim in outcome.table.claims:
        if not obstacle(outcome, claim):
            better, worse = (means[row] for row in claim)
            videos = [record.key for record in better.records]
            difference = better.marks - worse.marks
            outcome.gains.append(
                paired_gain(outcome, claim, difference, videos)
            )


def collect(table: Table, given: Values, planned: list[Planned]) -> Outcome:
    """Read the runs' scores. A seed counts once all its folds are finished."""
    outcome = Outcome(
        table=shareable_table(table),
        given=shareable(given),
        overruled=overruled(table, given),
        departures=departures(table, given),
        same=same_runs(planned),
    )
    mark, marked = Marker(), defaultdict[str, list[Marked]](list)
    blind: dict[object, Blind] = {}
    for trial in trials(planned):
        first = trial[0]
        row, config = first.row, configure(first.settings)
        if config.folds:
            outcome.folds[row] = config.folds
        try:
            runs = [finished_run(each) for each in trial]
            found = pooled([mark(r, p.settings) for r, p in zip(runs, trial)])
        except InputError as error:
            outcome.failures[row] = without_places(str(error))
            continue
        assert first.identity
        marked[row].append(found)
        splits = first.identity.splits
        exam = outcome.exams[row] = exam_of(runs[0], splits)
        outcome.generated |= built_in(config.dataset) == "shapes"
        scores = summarise(found.marks)
        if {SPEED, WEIGHTS} & set(table.measures):
            scores |= cost(runs[0], first.settings)
        rounded = {name: round(value, 3) for name, value in scores.items()}
        outcome.scores.setdefault(row, []).append(rounded)
        if guesses := [each["mIoU"] for each in found.blind.values()]:
            outcome.to_beat[row] = round(max(guesses), 3)
        # A blind guess follows from the training labels, whatever the features.
        blind.setdefault(
            (splits["train"], config.folds, exam),
            Blind(folder_name(config.dataset), row, exam, found.blind),
        )
    add_blind(outcome, blind.values())
    add_gains(outcome, marked)
    scored_on = {exam.split for exam in outcome.exams.values()}
    expected = CROSS_VALIDATION if outcome.folds else "test"
    outcome.split = " or ".join(sorted(scored_on)) or expected
    return outcome
