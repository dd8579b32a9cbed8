import math
import numbers
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.features import (
    Store,
    as_features,
    extractor_of,
    read_feature_file,
    refuse_other_extractor,
)
from tsl_nb.data.records import Findings
from tsl_nb.data.towers import FrozenText, open_towers
from tsl_nb.data.words import Vocabulary
from tsl_nb.data.workspace import progress
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.task.batches import Examples
from tsl_nb.task.labels import Record
from tsl_nb.task.spans import Array
from tsl_nb.training.predictor import Moment, predict


def check_top_k(top_k: Any) -> None:
    if not (isinstance(top_k, numbers.Integral) and 0 < int(top_k) <= 1000):
        raise InputError(f"top_k must be from 1 to 1000, not {top_k!r}")


class Localizer:
    """A trained model, ready to answer."""

    def __init__(
        self,
        run: Run,
        device: torch.device,
        text_encoder: str | Path | None = None,
    ) -> None:
        self.run, self.model = run, run.load_model().to(device)
        self.text: Vocabulary | FrozenText = run.vocabulary
        if known := run.text_encoder:
            name = text_encoder or str(known.get("name"))
            fingerprint = known.get("fingerprint")
            self.text = FrozenText(
                open_towers(name, device, fingerprint), run.config.max_words
            )

    @classmethod
    def load(
        cls,
        run_dir: str | Path,
        device: str = "auto",
        text_encoder: str | Path | None = None,
    ) -> Localizer:
        """Open a run folder. `text_encoder` says where its own has moved to."""
        return cls(open_run(run_dir), pick_device(device), text_encoder)

    def locate(
        self,
        features: Any,
        sentences: str | Sequence[str],
        duration: float,
        top_k: int = 5,
    ) -> list[list[Moment]]:
        """For each sentence, its `top_k` best moments in one video.

        `features` is a (time, width) array or tensor, or the path of a file.
        Its rows must cover the video's `duration`, in seconds, evenly.
        """
        if not (
            isinstance(duration, numbers.Real) and 0 < duration < math.inf
        ):
            raise InputError(
                f"duration must be seconds above 0, not {duration!r}"
            )
        check_top_k(top_k)
        if isinstance(features, str | Path):
            place = str(features)
            self.check_extractor(extractor_of(Path(features).parent), place)
            features = read_feature_file(Path(features))
        else:
            place, features = "features", as_features(features, "features")
        clips = self.clips_of(features, float(duration), place)
        sentences = (
            [sentences] if isinstance(sentences, str) else list(sentences)
        )
        video = np.zeros(len(sentences), int)
        words = self.text.encode(sentences)
        examples = Examples(clips, video, words, original=lambda _: features)
        durations = np.full(len(sentences), float(duration))
        return predict(self.model, self.run.config, examples, durations, top_k)

    def clips_of(self, features: Array, duration: float, place: str) -> Array:
        """Features as the model's windows of clips, if they have its width."""
        if features.shape[1] != self.run.inputs.feature_width:
            raise InputError(
                f"{place}: {features.shape[1]} wide, but {self.run.folder} was "
                f"trained on features {self.run.inputs.feature_width} wide"
            )
        return self.run.config.windowing.cut(
            features, duration, self.run.config.clips
        )

    def check_extractor(self, extractor: dict[str, Any], place: str) -> None:
        """Stop if features are known to come from another extractor."""
        whose = f"{self.run.folder} was trained"
        refuse_other_extractor(extractor, self.run.extractor, place, whose)


def locate_all(
    localizer: Localizer,
    records: list[Record],
    store: Store,
    findings: Findings,
) -> list[list[Moment]]:
    """Five moments for each record whose video is in the store."""
    localizer.check_extractor(store.extractor, store.source)
    rows_of: dict[tuple[str, float], list[int]] = defaultdict(list)
    for row, r in enumerate(store.with_durations(records)):
        if r.key not in store:
            findings.add(
                "missing", "sentences whose video has no features", r.place
            )
        elif not r.duration:
            raise InputError(f"{r.place}: video {r.video} has no duration")
        else:
            rows_of[r.key, r.duration].append(row)
    if not rows_of:
        raise InputError(
            f"{store.source}: has none of the videos, such as {records[0].video}"
        )

    def read_row(keys: dict[int, str], row: int) -> Array:
        return store.read(keys[row])

    keys, run = sorted(rows_of), localizer.run
    answers: list[list[Moment]] = [[] for _ in records]
    groups = list(batched(keys, 32))
    for some in progress(groups, "predicting", len(groups)):
        clips = [
            localizer.clips_of(
                store.read(k), seconds, f"{store.source}, video {k}"
            )
            for k, seconds in some
        ]
        first = np.cumsum([0, *map(len, clips)])
        video, rows = np.array(
            [(v, row) for v, k in enumerate(some) for row in rows_of[k]]
        ).T
        words = localizer.text.encode([records[row].sentence for row in rows])
        durations = np.array([seconds for _, seconds in some])[video]
        whole = dict(zip(first.tolist(), (key for key, _ in some)))
        examples = Examples(
            np.concatenate(clips),
            first[video],
            words,
            original=partial(read_row, whole),
        )
        for row, found in zip(
            rows, predict(localizer.model, run.config, examples, durations)
        ):
            answers[row] = found
    return answers
