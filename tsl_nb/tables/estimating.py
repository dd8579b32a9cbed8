"""What a dry run says of the hours, the memory and the disk that runs will need.

Each kind of run is timed once, and the time is multiplied out by the size of
its data. Where a benchmark's files are missing, its known size stands in, so
that a machine can be chosen before anything is downloaded.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.checks import videos_of
from tsl_nb.data.features import kind_of
from tsl_nb.data.folds import in_fold
from tsl_nb.data.labels import Record
from tsl_nb.data.words import tokenize
from tsl_nb.data.workspace import progress, workspace
from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.identity import Identifier
from tsl_nb.runs.preparing import glove_of, measure, settle
from tsl_nb.runs.resuming import PLACES
from tsl_nb.runs.settings import configure
from tsl_nb.tables.planning import Planned, unfinished
from tsl_nb.tables.timing import Cost, Shape, cost_of
from tsl_nb.training.recipes import DataSize, Values
from tsl_nb.training.register import Config, label_of

START = 10  # seconds, for a kernel to start, read the data and write a report
PROCESS = 1e9  # bytes, of a kernel with torch and no model
REPORT = 200e3  # bytes, of a run's notebook and small files
ANSWER = 300  # bytes, of a line of predictions


class Size(NamedTuple):
    """Of a data set. A long video counts once for each of its windows."""

    train: int  # sentences
    val: int
    test: int
    videos: int
    words: int = 25  # in a long sentence
    vocabulary: int = 10_000


# Charades-STA has no val, so a tenth of train is held out.
KNOWN = {
    "activitynet": Size(37_421, 17_505, 17_031, 14_926),
    "charades": Size(11_167, 1_241, 3_720, 6_672, 10, 1_300),
    "tacos": Size(10_146, 4_589, 4_083, 127, 20, 2_000),
}


class Load(NamedTuple):
    """The work in one run."""

    config: Config
    size: Size
    shape: Shape

    @property
    def kind(self) -> object:
        """Equal for runs whose steps cost the same. A rate only counts as on or off."""
        same = {*PLACES, "seed", "fold", "epochs"} - {"device"}
        values = self.config.model_dump(exclude=same).values()
        return self.shape, *(
            bool(v) if isinstance(v, float) else repr(v) for v in values
        )

    @property
    def clips(self) -> int:
        """The bytes of its resampled features, in the cache."""
        width = self.shape.inputs.feature_width
        return 4 * self.size.videos * self.config.clips * width

    def seconds(self, cost: Cost) -> float:
        config, size = self.config, self.size
        steps = config.epochs * math.ceil(size.train / config.batch_size)
        choosing = 0 if label_of(config) == "video" else config.epochs
        # At the end it answers val, test, and test with shuffled clips.
        answers = (choosing + 1) * size.val + 2 * size.test
        return (
            START
            + steps * cost.step
            + answers * cost.answer / config.processes
        )


def load_of(config: Config, size: Size, width: int, frozen: bool) -> Load:
    inputs = Inputs(width, size.vocabulary, 300 if frozen else None)
    asked = math.ceil(sum(size[:3]) / size.videos)
    shape = Shape(inputs, size.words, min(config.together, asked), asked)
    return Load(config, size, shape)


def known_load(settings: Values) -> Load | None:
    """The load on a benchmark whose files are missing; None for other data."""
    asked = configure(settings)
    if (name := built_in(asked.dataset) or "") not in KNOWN:
        return None
    size, kind = KNOWN[name], kind_of(asked.features or "c3d")
    width = 1024 if kind == "i3d" else 500 if name == "activitynet" else 4096
    if asked.folds:
        both = size.train + size.val
        rest = both - (test := both // asked.folds)
        size = size._replace(
            train=rest - rest // 10, val=rest // 10, test=test
        )
    config = configure(settings, DataSize(size.train, 256, width))
    return load_of(config, size, width, config.word_vectors != "learned")


def measured_load(settings: Values, identify: Identifier) -> Load:
    """The load on data that are here."""
    asked = configure(settings)
    dataset = identify.open(asked.dataset, asked.features, asked.fps)[0]
    if asked.folds:
        dataset = in_fold(dataset, asked.fold, asked.folds)
    config, taught, text = settle(settings, dataset)
    windows = {
        key: config.windowing.of(seconds)
        for key, seconds in videos_of(dataset).items()
    }

    def lessons(r: Record) -> int:
        """The windows that hold a label, as near as its middle tells."""
        start, end = windows[r.key].T
        middles = [sum(span) / 2 for span in r.spans]
        times = middles if r.frame is None else [r.frame]
        holders = [((start <= t) & (t <= end)).sum() for t in times]
        return int(sum(holders)) or len(start)

    def questions(split: str) -> int:
        records = dataset.splits.get(split, ())
        return sum(len(windows.get(r.key, ())) for r in records)

    said = [tokenize(r.sentence) for r in taught]
    size = Size(
        sum(lessons(r) for r in taught if r.key in windows),
        questions("val"),
        questions("test"),
        sum(map(len, windows.values())),
        max(1, round(np.percentile([len(words) for words in said], 95))),
        len({word for words in said for word in words}) + 3,
    )
    frozen = bool(text or glove_of(dataset, config))
    return load_of(config, size, measure(dataset, taught).width, frozen)


def loads_of(
    planned: list[Planned], identify: Identifier
) -> tuple[list[tuple[Load, int]], int]:
    """What is left to train, each with its count of seeds; and the runs of unknown size."""
    blocked = {repr(configure(r.settings)): r for r in planned if r.problem}
    groups: dict[str, list[Planned]] = {}
    for run in [*unfinished(planned), *blocked.values()]:
        key = repr(configure(run.settings | {"seed": 0}))
        groups.setdefault(key, []).append(run)
    found, unknown = [], 0
    for run, *others in groups.values():
        if not run.problem:
            found.append(
                (measured_load(run.settings, identify), 1 + len(others))
            )
        elif load := known_load(run.settings):
            found.append((load, 1 + len(others)))
        else:
            unknown += 1 + len(others)
    return found, unknown


def cost_or_cause(load: Load) -> Cost | str:
    """A kind's cost, or why it cannot be timed here. The listing must go on."""
    try:
        return cost_of(load.config, load.shape)
    except InputError as error:  # such as a cluster's GPU, on its login node
        return str(error)
    except torch.OutOfMemoryError:
        return (
            f"{load.config.model} does not fit in the GPU's memory. "
            "Lower batch_size, or raise processes"
        )


def amount(value: float) -> str:
    """Two significant figures, which is more than an estimate deserves."""
    return f"{float(f'{value:.2g}'):,.10g}"


def hours(seconds: float) -> str:
    minutes = f" ({amount(seconds / 60)} minutes)" if seconds < 3600 else ""
    return f"{amount(seconds / 3600)} hours{minutes}"


def gigabytes(count: float) -> str:
    return f"{amount(count / 1e9)} GB"


def memory(cost: Cost) -> float:
    """The weights are held with their average, gradient and two moments of Adam."""
    return PROCESS + 5 * cost.weights + 1.5 * cost.activations


def device_name(config: Config) -> str:
    device = pick_device(config.device)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = f" with {torch.get_num_threads()} thread(s)"
    return device.type + threads * (device.type == "cpu")


def needs(runs: list[tuple[Load, Cost]]) -> list[str]:
    """The time, the memory and the disk for these runs."""
    seconds = [load.seconds(cost) for load, cost in runs]
    devices = " and ".join(
        dict.fromkeys(device_name(x.config) for x, _ in runs)
    )
    kept = sum(c.weights + REPORT + ANSWER * x.size.test for x, c in runs)
    checkpoint = 4 * max(cost.weights for _, cost in runs)
    clips = {(x.config.dataset, x.config.features, x.clips) for x, _ in runs}
    return [
        f"An estimate for {len(runs)} runs on {devices}, scaled from a few steps "
        "on random input:",
        f"  time    {hours(sum(seconds))}, one run at a time; "
        f"the longest takes {hours(max(seconds))}",
        f"  memory  {gigabytes(max(memory(cost) for _, cost in runs))} "
        "for each process of the largest run",
        f"  disk    {gigabytes(kept + checkpoint)} for the runs, and "
        f"{gigabytes(sum(size for *_, size in clips))} of clips in the cache, "
        f"whose limit is {workspace().cache_size}",
    ]


def estimate(planned: list[Planned], identify: Identifier) -> list[str]:
    """Lines on what the unfinished runs will need, those without data included."""
    loads, unknown = loads_of(planned, identify)
    kinds = {load.kind: load for load, _ in loads}
    costs = {
        kind: cost_or_cause(load)
        for kind, load in progress(kinds.items(), "timing", len(kinds))
    }
    runs, left_out = [], Counter({"their data are missing": unknown})
    for load, seeds in loads:
        if isinstance(cost := costs[load.kind], str):
            left_out[cost] += seeds
        else:
            runs += [(load, cost)] * seeds
    lines = needs(runs) if runs else []
    if runs and sum(seeds for _, seeds in loads) > len(unfinished(planned)):
        lines.append(
            "Blocked runs count, at the usual size of their benchmark."
        )
    return lines + [
        f"Not estimated, {count} runs: {cause}."
        for cause, count in left_out.items()
        if count
    ]
