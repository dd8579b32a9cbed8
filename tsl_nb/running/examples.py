"""Trained models for the chapters to draw.

`lab_run` trains a model of size `lab` on `shapes` the first time it is asked,
and keeps it in the cache until its settings, its data or its code change.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch

from tsl_nb.data import pixels, shapes
from tsl_nb.data.cache import cache_slot, digest, hold
from tsl_nb.data.corpus import Corpus
from tsl_nb.data.labels import Record, keep_label
from tsl_nb.data.windows import resample
from tsl_nb.data.words import tokenize
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.running.report import against_controls, unbeaten, verdict
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.identity import Identifier, is_described, is_finished
from tsl_nb.runs.settings import configure
from tsl_nb.runs.train import train
from tsl_nb.task import scenes
from tsl_nb.task.batches import Batch
from tsl_nb.task.spans import Array
from tsl_nb.training.register import build_model

LAB = {
    "dataset": "builtin:shapes",
    "preset": "compact",
    "size": "lab",
    "device": "auto",
}


def lab_run(model: str, **settings: Any) -> Run:
    """A finished run of size `lab` on `shapes`, trained at most once."""
    # The chapters draw APGN's second stage, which `compact` leaves out.
    whole = {"second_stage": True} if model == "apgn" else {}
    settings = LAB | whole | {"model": model} | settings
    stamp = digest(Identifier()(settings).name, configure(settings).seed)
    with cache_slot(f"lab{digest(sorted(settings.items()))}", stamp) as folder:
        if not is_finished(folder):
            if not is_described(folder):
                shutil.rmtree(folder, ignore_errors=True)
            train(folder, **settings)
        run = open_run(folder)
        hold(folder, run)
    return run


def lab_batch(
    run: Run, videos: Iterable[int], sentence: int | None = None
) -> Batch:
    """All the sentences of some val videos, or one, with both spans and frames."""
    names = [f"val-{video}" for video in videos]
    records = [r for name in names for r in shapes.shapes_records(name)]
    store = shapes.ShapesStore({"val": records})
    clips = np.stack(
        [resample(store.read(name), run.config.clips) for name in names]
    )
    corpus = Corpus(
        clips, {name: row for row, name in enumerate(names)}, run.vocabulary
    )
    frames = corpus.lessons(
        keep_label(records, "frame", run.config.seed)
    ).frame
    rows = (
        np.arange(len(records)) if sentence is None else np.array([sentence])
    )
    return replace(corpus.lessons(records), frame=frames).batch(rows)


@dataclass(frozen=True)
class Example:
    """A trained model, and one val video with its sentences."""

    run: Run
    model: Model
    features: Array
    records: list[Record]
    whole_video: Batch  # all its sentences, with spans and frames
    record: Record  # one of them
    batch: Batch  # that one alone

    @property
    def film(self) -> Array:
        return pixels.render(scenes.write_scene(self.record.video))

    @property
    def words(self) -> list[str]:
        return tokenize(self.record.sentence)


def lab_example(
    model: str, video: int = 0, sentence: int = 3, **settings: Any
) -> Example:
    """A `lab_run`, opened on one sentence of one val video."""
    run = lab_run(model, **settings)
    name = f"val-{video}"
    records = shapes.shapes_records(name)
    features = shapes.ShapesStore({"val": records}).read(name)
    return Example(
        run=run,
        model=run.load_model().requires_grad_(False),
        features=features,
        records=records,
        whole_video=lab_batch(run, [video]),
        record=records[sentence],
        batch=lab_batch(run, [video], sentence),
    )


def against_blind(run: Run) -> go.Figure | None:
    """A run on `shapes` beside the blind baselines. Fails unless it beats both."""
    assert not unbeaten(run.metrics), verdict(run.metrics)
    return against_controls(run)


def weights_at_full_size(model: str, dataset: str) -> int:
    """Of the published recipe, with features 500 wide and frozen word vectors."""
    config = configure({"model": model, "preset": "paper", "dataset": dataset})
    with torch.device("meta"):
        built = build_model(config, Inputs(500, 2, 300))
    return sum(weight.numel() for weight in built.parameters())
