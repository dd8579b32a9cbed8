"""Searching a video file for sentences, with a trained run or with none.

Embedding the frames is nearly all the cost of a first search, so they are cached
until the file changes. A run must get the very features that it was trained on,
so it brings its own extractor and frame rate.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.towers import FrozenText
from tsl_nb.data.words import tokenize
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.localizer import Localizer, check_top_k
from tsl_nb.training.predictor import search_video
from tsl_nb.videos.containers import opened
from tsl_nb.videos.embedding import open_extractor
from tsl_nb.videos.results import Results
from tsl_nb.videos.store import features_of


def locate(
    video: str | Path,
    sentences: str | Sequence[str],
    run: str | Path | None = None,
    top_k: int = 5,
    extractor: str | Path | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> Results:
    """For each sentence, its best moments in a video file."""
    path = Path(video).expanduser()
    sentences = [sentences] if isinstance(sentences, str) else list(sentences)
    check_top_k(top_k)
    if not sentences:
        raise InputError("give at least one sentence")
    for number, sentence in enumerate(sentences, start=1):
        tokenize(sentence, f"sentence {number}")
    with opened(path):  # a wrong name should not wait for a model to load
        saved = None if run is None else open_run(run)
    if saved and "fingerprint" not in saved.extractor:
        raise InputError(
            f"{run}: was not trained on features from tsl extract, so it cannot watch a "
            "video file. Give it features of its own kind, with tsl predict"
        )
    towers, description = open_extractor(
        saved.extractor if saved else {}, extractor, fps, device
    )
    if saved is None:
        words = FrozenText(towers).encode(sentences)
        features, note = features_of(path, towers, description)
        moments = search_video(
            features, note.duration, words[np.arange(len(words))], top_k
        )
    else:
        own = saved.text_encoder.get("fingerprint") == towers.fingerprint
        localizer = Localizer(
            saved, pick_device(device), towers.name if own else None
        )
        localizer.check_extractor(description, "this search")
        features, note = features_of(path, towers, description)
        moments = localizer.locate(features, sentences, note.duration, top_k)
    return Results(path, note.duration, sentences, moments, note.missing)
