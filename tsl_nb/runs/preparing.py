"""What stands between a checked data set and the first step.

The labels are cut down to the kind that the model learns from. The data are
measured, since the recipe depends on their size. And whatever is fitted before
training, such as the feature statistics, is fitted on training videos alone.
"""

import statistics
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.checks import check_features, check_splits, videos_of
from tsl_nb.data.clips import cached_clips
from tsl_nb.data.corpus import Corpus
from tsl_nb.data.datasets import Dataset, open_dataset
from tsl_nb.data.folds import in_fold
from tsl_nb.data.glove import choose_words
from tsl_nb.data.labels import Record, has_several, keep_label
from tsl_nb.data.words import Vocabulary
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.encoders.video import Normaliser
from tsl_nb.runs.leaks import refuse_leaks
from tsl_nb.runs.settings import configure
from tsl_nb.runs.starting import Start, stamp_of_start
from tsl_nb.runs.texts import Encoder, choose_encoder, load_text, share_a_space
from tsl_nb.task.batches import Examples
from tsl_nb.task.metrics import AP_ANSWERS
from tsl_nb.task.spans import Array
from tsl_nb.training.recipes import DataSize, Values
from tsl_nb.training.register import Config, build_model, label_of


def labelled(dataset: Dataset, split: str, config: Config) -> list[Record]:
    """A split's records with the model's kind of label, and no other."""
    label, records = label_of(config), dataset.splits[split]
    kept = keep_label(records, label, config.seed)
    if not kept:
        has_frames = any(r.frame is not None for r in records)
        hint = " Train model mhst on its labelled frames." * has_frames
        raise InputError(
            f"{config.dataset}: {split} has no {label} labels, which {config.model} needs.{hint}"
        )
    if len(kept) < len(records):
        what = f"{split}: {len(records) - len(kept):,} sentences with no {label} to learn from"
        dataset.findings.add("dropped", what)
    return kept


def percentile(values: Iterable[float], percent: float) -> float:
    """Zero if there are no values."""
    return float(np.percentile(list(values) or [0], percent))


def measure(
    dataset: Dataset, records: list[Record], text: Encoder | None = None
) -> DataSize:
    """The size of a training split; its features' from up to 50 videos.

    `records` have only the model's kind of label, so that a one-frame recipe
    cannot depend on a span. A sentence counts once for each of its spans, as it
    does in an epoch.
    """
    each = [r for r in records for _ in r.spans or [None]]
    seconds = {r.key: r.duration or 0 for r in records}
    extractor = dataset.store.extractor
    keys, shapes = sorted(seconds), {}
    for key in keys[:: len(keys) // 50 + 1]:
        with suppress(InputError):  # the checks report it, with all the others
            shapes[key] = dataset.store.read(key).shape
    rows, width = zip(*shapes.values() or [(1, 1)])
    row = [seconds[key] / shape[0] for key, shape in shapes.items()]
    moments = [end - start for r in records for start, end in r.spans]
    fingerprint = extractor.get("fingerprint")
    counts = Counter(r.key for r in each)
    return DataSize(
        typical=statistics.geometric_mean(
            1 / (counts[r.key] + 0.5) for r in each
        ),
        sentences=len(each),
        rows=statistics.median_low(rows),
        width=statistics.median_low(width),
        seconds=percentile(seconds.values(), 50),
        long=percentile(seconds.values(), 95),
        longest=max(seconds.values()),
        moment=percentile(moments, 95),
        brief=percentile(moments, 25),
        row=percentile(row, 95),
        fps=extractor.get("fps") if fingerprint else None,
        paired=text is not None and share_a_space(dataset, records, text),
    )


def glove_of(dataset: Dataset, config: Config) -> Path | None:
    """The file of word vectors that the settings call for."""
    named = {"auto": dataset.glove, "learned": None}
    return named.get(
        config.word_vectors, Path(config.word_vectors).expanduser()
    )


def load_corpus(
    dataset: Dataset, config: Config, text: Encoder | None = None
) -> tuple[Corpus, Array | None]:
    """Checked clips and a way to read sentences; and word vectors, if any."""
    durations, windowing = videos_of(dataset), config.windowing
    clips, found = cached_clips(
        dataset.store, durations, config.clips, windowing
    )
    check_features(dataset, found)
    dataset.findings.stop_on_errors()
    counts = [len(windowing.of(seconds)) for seconds in durations.values()]
    rows = dict(zip(durations, np.cumsum([0, *counts]).tolist()))
    for key in (key for key, count in zip(rows, counts) if count > 1):
        dataset.findings.add(
            "read", f"long videos, in windows of {config.window} s", key
        )
    if text is not None:
        load_text(dataset, config, text)
        keys = {row: key for key, row in rows.items()}
        return Corpus(
            clips,
            rows,
            text,
            windowing,
            lambda row: dataset.store.read(keys[row]),
            found.checksum,
        ), None
    glove = glove_of(dataset, config)
    words, vectors = choose_words(dataset.splits, glove, dataset.findings)
    return Corpus(
        clips,
        rows,
        Vocabulary(words, config.max_words),
        windowing,
        checksum=found.checksum,
    ), vectors


def inputs_of(corpus: Corpus, vectors: Array | None) -> Inputs:
    """The sizes that a model for this corpus must have."""
    if not isinstance(corpus.text, Vocabulary):
        some = next(iter(corpus.text.memory.values()))
        return Inputs(corpus.clips.shape[2], 0, some.shape[1])
    word_width = None if vectors is None else vectors.shape[1]
    return Inputs(corpus.clips.shape[2], len(corpus.text), word_width)


def new_model(
    config: Config,
    inputs: Inputs,
    clips: Array,
    videos: Array,
    vectors: Array | None,
) -> Model:
    """A seeded model, with its feature statistics and word vectors in place."""
    torch.manual_seed(config.seed)
    model = build_model(config, inputs)
    for part in model.modules():
        if isinstance(part, Normaliser):
            part.fit(clips, videos)
        if isinstance(part, WordVectors) and vectors is not None:
            part.table[-len(vectors) :] = torch.from_numpy(vectors)
    return model


def checked_dataset(
    name: str, features: str | None, fps: float | None
) -> Dataset:
    """A data set whose splits can be trained on."""
    dataset = check_splits(open_dataset(name, features, fps))
    dataset.findings.stop_on_errors()
    return dataset


def note_recipe(dataset: Dataset, config: Config) -> None:
    """Say which published values were taken, and which moments no window holds."""
    if config.benchmark:
        what = f"recipe: the published values for benchmark {config.benchmark}"
        dataset.findings.add("read", what)
    for split, records in dataset.splits.items():
        what = (
            f"{split}: moments longer than a window of {config.window} s, "
            "which no answer is (set window)"
        )
        for r in records:
            if r.spans and r.key in dataset.store:
                window = config.windowing.of(r.duration or 0)[0]
                if max(b - a for a, b in r.spans) > window[1] + 1e-6:
                    dataset.findings.add("warning", what, r.place)


def settle(
    settings: Values, dataset: Dataset
) -> tuple[Config, list[Record], Encoder | None]:
    """The final config, the training records and the text encoder. It is cheap."""
    config = configure(settings)
    taught = labelled(dataset, "train", config)
    text = choose_encoder(dataset, config, taught)
    size = measure(dataset, taught, text)
    if has_several(dataset.as_read):
        settings = {"top_k": AP_ANSWERS} | settings
    config = configure(settings, size)
    if (
        config.trust < 1 or getattr(config, "paired", False)
    ) and not size.paired:
        who = "trust below 1" if config.epochs else "the untrained search"
        raise InputError(
            f"{config.dataset}: {who if config.trust < 1 else 'paired'} needs "
            "sentences in the features' own space. Name the features' "
            "image-text model with text_encoder, or use tsl extract"
            + (f". {text.label} does not fit them" if text else "")
        )
    return config, taught, text


def splits_stamp(dataset: Dataset) -> str:
    """A name for the sentences and labels of every split."""
    return digest(
        {
            name: [
                (r.qid, r.video, r.sentence, r.duration, r.spans, r.frame)
                for r in records
            ]
            for name, records in dataset.splits.items()
        }
    )


@dataclass(frozen=True)
class Job:
    """Everything that the first step needs."""

    config: Config
    dataset: Dataset
    corpus: Corpus
    lessons: Examples
    val: list[Record]
    inputs: Inputs
    model: Model
    text: Encoder | None
    stamp: str  # of sentences, labels, clips and words; not of files' names
    start: Start | None = None


def prepare(settings: Values) -> Job:
    """Check the settings and the data, and make a new model."""
    config = configure(settings)
    pick_device(config.device, config.processes)
    dataset = checked_dataset(config.dataset, config.features, config.fps)
    if config.folds:
        dataset = in_fold(dataset, config.fold, config.folds)
    config, taught, text = settle(settings, dataset)
    val = labelled(dataset, "val", config)
    taught = taught if config.epochs else taught[:1]  # none need be encoded
    corpus, vectors = load_corpus(dataset, config, text)
    if start := Start.of(config):
        start.check(dataset, inputs_of(corpus, vectors), text)
        refuse_leaks(start.run, start.seen, dataset, corpus)
        corpus, vectors = start.words(dataset, corpus, vectors)
    note_recipe(dataset, config)
    inputs, lessons = inputs_of(corpus, vectors), corpus.lessons(taught)
    model = new_model(
        config, inputs, corpus.clips, np.unique(lessons.video), vectors
    )
    if start:
        start.hand_over(model, config, dataset, corpus)
    words = corpus.text.words if isinstance(corpus.text, Vocabulary) else []
    stamp = digest(
        splits_stamp(dataset),
        corpus.checksum,
        text.stamp if text else words,
        None if vectors is None else zlib.crc32(vectors.data),
        *stamp_of_start(config),
    )
    return Job(
        config,
        dataset,
        corpus,
        lessons,
        val,
        inputs,
        model,
        text,
        stamp,
        start,
    )
