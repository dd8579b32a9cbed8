import statistics
import time
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.files import read_json, read_text
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.scoring import answer
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.tables.planning import Planned
from tsl_nb.tables.table import SPEED, WEIGHTS, Claim, Table
from tsl_nb.training.recipes import Values

type Scores = dict[str, float]


class Outcome(BaseModel):
    """A table, and what came of running it."""

    table: Table
    given: Values = {}  # the settings that override the table's
    split: str = "test"
    generated: bool = False  # whether any score is on generated videos
    scores: dict[str, list[Scores]] = {}  # by row: one for each finished seed
    blind: dict[str, Scores] = {}
    failures: dict[str, str] = {}  # by row

    @classmethod
    def load(cls, path: str | Path) -> Outcome:
        return cls(**read_json(Path(path)))

    def values(self, row: str, measure: str) -> list[float]:
        return [s[measure] for s in self.scores.get(row, []) if measure in s]


def cost(run: Run, settings: Values) -> Scores:
    """How fast a finished run answers, and how large it is."""
    job = prepare(settings)
    model = run.load_model().to(pick_device(job.config.device))
    records, seconds = job.val[:256], list[float]()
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
    if planned.state == "failed":
        raise InputError(read_text(planned.file(".error")))
    if planned.state != "finished":
        raise InputError(planned.problem or "it has not finished")
    run = open_run(planned.folder)
    if run.stamps["code"] != code_stamp():
        raise InputError(
            f"{run.folder}: the code changed before it ran. Delete it"
        )
    if "detailed" not in run.metrics:
        raise InputError(
            f"{run.config.dataset}: has no start and end times to score against"
        )
    return run


def collect(table: Table, given: Values, planned: list[Planned]) -> Outcome:
    """Read the runs' scores."""
    outcome = Outcome(table=table, given=given)
    blind: dict[str, dict[str, Scores]] = defaultdict(dict)
    for each in planned:
        try:
            run = finished_run(each)
        except InputError as error:
            outcome.failures[each.row] = str(error)
            continue
        metrics = run.metrics
        outcome.split = metrics["detailed"]
        outcome.generated |= run.config.dataset.lower() == "shapes"
        scores = metrics[outcome.split]
        if {SPEED, WEIGHTS} & set(table.measures):
            scores |= cost(run, each.settings)
        rounded = {name: round(value, 3) for name, value in scores.items()}
        outcome.scores.setdefault(each.row, []).append(rounded)
        for name in metrics["baselines"].keys() - {"shuffled clips"}:
            blind[Path(run.config.dataset).name][name] = metrics["baselines"][
                name
            ]
    outcome.blind = {
        name + f", {data}" * (len(blind) > 1): scores
        for data, found in blind.items()
        for name, scores in sorted(found.items())
    }
    return outcome


STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


def student(freedom: int) -> float:
    """The two-sided 95% point of the t distribution."""
    return STUDENT[freedom - 1] if freedom <= 10 else 1.96 + 2.6 / freedom


def judge_claim(outcome: Outcome, claim: Claim) -> tuple[float, float, str]:
    """The gain in mIoU, the noise that it must exceed, and the verdict."""
    better, worse = (outcome.values(row, "mIoU") for row in claim)
    if not (better and worse):
        return float("nan"), float("nan"), "not run"
    gain = statistics.mean(better) - statistics.mean(worse)
    rows = {tuple(outcome.values(row, "mIoU")) for row in outcome.scores}
    freedom = sum(len(row) - 1 for row in rows)
    if not freedom:
        return gain, float("nan"), "needs more seeds"
    squares = sum(len(row) * statistics.pvariance(row) for row in rows)
    noise = (
        student(freedom)
        * (squares / freedom * (1 / len(better) + 1 / len(worse))) ** 0.5
    )
    if abs(gain) <= noise:
        return gain, noise, "within noise"
    return gain, noise, "holds" if gain > 0 else "reversed"
