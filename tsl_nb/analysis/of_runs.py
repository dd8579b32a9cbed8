"""A run's answers, and finding its data again.

A run names its data set, which may since have moved or changed. Data are taken
for a run's own only if its answers earn on them the score that it stored.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from tsl_nb.analysis.answers import Answers, Data, Origin, Truth, mark
from tsl_nb.analysis.wording import inheritance
from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.folds import in_fold
from tsl_nb.data.records import Findings
from tsl_nb.runs.folders import (
    METRICS,
    PREDICTIONS,
    REPORT,
    VAL_PREDICTIONS,
    description,
    file_checksum,
    read_settings,
    read_shaped,
    read_words,
)
from tsl_nb.runs.localizer import Localizer
from tsl_nb.runs.predictions import Prediction, as_prediction, read_predictions
from tsl_nb.runs.streaming import predict_lines
from tsl_nb.task.metrics import summarise

KEPT = {"test": PREDICTIONS, "val": VAL_PREDICTIONS}

type Place = tuple[str | Path, str | None]  # a data set, and its features


class StoredRun:
    """A finished run's results. Its model is loaded only if they lack answers."""

    def __init__(self, folder: Path, split: str | None) -> None:
        self.folder, self.settings = folder, read_settings(folder)
        if not all((folder / name).exists() for name in (METRICS, REPORT)):
            raise InputError(f"{folder}: has not finished. Train it again")
        self.metrics = read_shaped(folder / METRICS, dict, "val")
        self.report = read_shaped(folder / REPORT, dict)
        self.split = split or self.metrics.get("detailed", "test")
        if "mIoU" not in self.metrics.get(self.split, {}):
            raise InputError(
                f"{folder}: was not scored against true spans on {self.split}. "
                "Write its answers with tsl predict, and give that file"
            )

    def origin(self) -> Origin:
        controls = self.metrics.get("baselines", {})
        blind = [
            scores["mIoU"]
            for name, scores in controls.items()
            if name != "shuffled clips"  # which sees the video
            and self.split == self.metrics["detailed"]
        ]
        with description(self.folder) as saved:
            stamps = dict(saved.get("stamps", {}))
        words = read_words(self.folder)
        settings = self.settings.copy()
        if not built_in(
            settings["dataset"]
        ):  # spelt as a new run would have it
            folders = (Path(name).expanduser() for name, _ in self.places())
            if folder := next(filter(Path.is_dir, folders), None):
                settings["dataset"] = str(folder.resolve())
        return Origin(settings, stamps, words, max(blind, default=None))

    def places(self) -> Iterator[Place]:
        """Where its data may be.

        Versions 0.1 and 0.2 stored paths as they were typed, in a working folder
        that is most likely above the run's.
        """
        name, features = self.settings["dataset"], self.settings["features"]
        yield name, features
        if built_in(name) or Path(name).is_absolute():
            return
        for above, below in product(
            self.folder.resolve().parents, ["", "data"]
        ):
            if (folder := above / below / name).is_dir():
                is_path = features and (above / features).exists()
                yield folder, str(above / features) if is_path else features

    def kept_answers(self) -> list[Prediction] | None:
        """The answers in its folder, if it kept those of this split."""
        if self.split not in KEPT:
            return None
        path = self.folder / KEPT[self.split]
        sums = self.report.get("checksums", {})
        if path.name in sums and file_checksum(path) != sums[path.name]:
            raise InputError(f"{path}: is damaged. Train the run again")
        return list(read_predictions(path)) if path.exists() else None

    def new_answers(self, truth: Truth) -> list[Prediction]:
        """What its model answers now."""
        if truth.dataset is None:
            raise InputError(
                f"it kept no answers for {self.split}, so its model needs the "
                "features. Give --dataset in place of --annotations"
            )
        model, store = Localizer.load(self.folder), truth.dataset.store
        lines = predict_lines(model, truth.records, store, Findings())
        return [as_prediction(json.loads(x), str(self.folder)) for x in lines]

    def truth_at(self, place: Place, data: Data) -> Truth:
        dataset = data.open(*place, self.settings["fps"])
        if folds := self.settings.get("folds"):
            dataset = in_fold(dataset, self.settings["fold"], folds)
        if not dataset.splits.get(self.split):
            raise InputError(f"{place[0]} has no split {self.split}")
        return Truth(dataset.splits[self.split], self.split, dataset)

    def marked(
        self, truth: Truth, kept: list[Prediction] | None, data: Data
    ) -> Answers:
        """Its answers to `truth`. Labels that the user gave may be new ones."""
        lines = self.new_answers(truth) if kept is None else kept
        found = mark(self.folder, lines, truth, data.rule, whole=False)
        now, then = summarise(found.marks)["mIoU"], self.metrics[self.split]
        slack = 1e-3
        if kept is None:  # on another device, and mute if it knows no word
            slack = 0.1 + 100 * found.first.count([]) / len(found.first)
        if abs(now - then["mIoU"]) > slack:
            change = (
                f"its mIoU is {now:.2f} on {truth.path.name}, and was "
                f"{then['mIoU']:.2f} when it finished"
            )
            if kept is None or not (data.annotations or data.dataset):
                raise InputError(f"what is there has changed: {change}")
            found.notes.append(
                f"These are not the run's own labels: {change}."
            )
        found.notes.extend(inheritance(self.report.get("data", [])))
        return replace(
            found, truth=replace(truth, split=self.split), origin=self.origin()
        )

    def answers(self, data: Data, others: list[Place]) -> Answers:
        """Its marked answers. Its data may be where `others` have theirs."""
        kept = self.kept_answers()
        if data.annotations:
            truth = data.annotated(self.settings["fps"])
            try:
                return self.marked(truth, kept, data)
            except InputError as error:
                raise InputError(
                    f"{self.folder}: does not fit {truth.path}: {error}"
                ) from None
        places = [*self.places(), *others]
        if (
            data.dataset
        ):  # features that were named by their path have moved too
            places = [(data.dataset, f) for f in (places[0][1], None)]
        errors = []
        for name, features in dict.fromkeys(places):
            try:
                truth = self.truth_at((name, data.features or features), data)
                return self.marked(truth, kept, data)
            except InputError as error:
                errors.append(error)
        remedy = "Say where they are with --dataset FOLDER"
        if kept is not None:
            remedy += f", or give {self.split}'s spans with --annotations FILE"
        raise InputError(
            f"{self.folder}: its data were not found ({errors[0]}). {remedy}"
        )


def of_runs(folders: list[Path], data: Data) -> dict[Path, Answers]:
    runs = [StoredRun(folder, data.split) for folder in folders]
    places = [place for run in runs for place in run.places()]
    return {run.folder: run.answers(data, places) for run in runs}
