"""Practice videos: an easy form of `shapes`, which a model learns in seconds.

The scenes are those of `shapes`, but nothing is filmed. A clip has a feature
for each colour and action: the share of the clip in which that colour does
that action, plus noise. A video has one sentence, such as "the red one spins".
The labs and the chapters on the compared models use them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tsl_nb.baselines.parts import Baseline
from tsl_nb.data import shapes
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.mhst.ranking import all_spans, excess_mass
from tsl_nb.task.batches import Batch, Examples
from tsl_nb.task.scenes import COLOURS, VERBS, Event, write_scene
from tsl_nb.task.spans import Array, iou
from tsl_nb.training.loop import TrainingSettings, fit

ACTIONS = ("bounces", "spins", "grows", "crosses")  # in the order of VERBS
WORDS = ("", "?", "the", "one", *COLOURS, *ACTIONS)  # 0 pads; 1 is unknown
INPUTS = Inputs(len(COLOURS) * len(ACTIONS), len(WORDS))


@dataclass(frozen=True)
class Practice:
    """Videos with one sentence each. Times are in clips."""

    clips: Tensor  # (sentence, clip, 24)
    words: Tensor  # (sentence, 4): places in WORDS
    every: Tensor  # (sentence, time, 2): each time that it happens
    frame: Tensor  # (sentence,): a random instant of `span`
    match: Tensor  # (sentence, clip): the feature that the sentence names

    @property
    def span(self) -> Tensor:
        """(sentence, 2): the first time that it happens."""
        return self.every[:, 0]

    @property
    def batch(self) -> Batch:
        """What a model of the library takes, with no labels."""
        return Batch(self.clips, torch.arange(len(self.clips)), self.words)

    def sentence(self, row: int) -> str:
        return " ".join(WORDS[word] for word in self.words[row])


def one_video(
    name: str, clips: int, times: int
) -> tuple[Array, list[int], Array, int]:
    """Features with no noise; and a sentence's words, spans and feature."""
    scene = write_scene(name)

    def span(event: Event) -> Array:
        return np.array([event.start, event.end]) * clips / scene.frames

    def feature(event: Event) -> int:
        colour = COLOURS.index(scene.actors[event.actor][0])
        return colour * len(VERBS) + list(VERBS).index(event.action)

    features, t = np.zeros((clips, INPUTS.feature_width)), np.arange(clips)
    for event in scene.events + scene.distractors:
        start, end = span(event)
        features[:, feature(event)] += end.clip(t, t + 1)
        features[:, feature(event)] -= start.clip(t, t + 1)
    shown = [feature(event) for event in scene.events]
    # By feature, and not by time, so that the choice favours no place.
    named = [each for each in sorted(shown) if shown.count(each) == times]
    chosen = named[scene.frames % len(named)]
    colour, action = divmod(chosen, len(ACTIONS))
    words = ["the", COLOURS[colour], "one", ACTIONS[action]]
    spans = np.array([span(e) for e in scene.events if feature(e) == chosen])
    return features, [WORDS.index(word) for word in words], spans, chosen


def practice(
    split: str, count: int, clips: int = 32, noise: float = 0.1, times: int = 1
) -> Practice:
    """The first `count` videos of a split, which may have any name.

    What each sentence describes happens `times` times: 1, 2 or 3.
    """
    videos = [one_video(f"{split}-{n}", clips, times) for n in range(count)]
    features, words, every, named = (np.array(part) for part in zip(*videos))
    rng = np.random.default_rng(list(split.encode()))
    features += noise * rng.normal(size=features.shape)
    return Practice(
        clips=torch.tensor(features).float(),
        words=torch.tensor(words).long(),
        every=torch.tensor(every).float(),
        frame=torch.tensor(rng.uniform(*every[:, 0].T)).float(),
        match=torch.tensor(features[np.arange(count), :, named]).float(),
    )


def span_of(logits: Tensor) -> Tensor:
    """(sentence, 2): the span with the most excess mass, from (sentence, clip)."""
    spans = all_spans(logits)
    return spans[0, excess_mass(logits, spans).argmax(dim=1)].float()


def trained[M: Baseline](
    kind: type[M], settings: Any, epochs: int = 5, rate: float = 1e-2
) -> M:
    """A compared model that has learned the practice videos, from its own label."""
    torch.manual_seed(0)
    build: Any = kind
    model: M = build(settings, INPUTS)
    data = practice("train", shapes.VIDEOS["train"], settings.clips)
    label = kind.learns_from(settings)
    examples = Examples(
        data.clips.numpy(),
        np.arange(len(data.clips)),
        data.words.numpy(),
        span=data.span.numpy() if label == "span" else None,
        frame=data.frame.numpy() if label == "frame" else None,
    )
    model.features.normaliser.fit(examples.clips, examples.video)
    training = TrainingSettings(
        epochs=epochs, learning_rate=rate, max_gradient=1, device="cpu"
    )
    for _ in fit(model, examples, training, {}):
        pass
    return model.eval().requires_grad_(False)


def typical(model: Model, data: Practice) -> int:
    """The row of the sentence that a model answers with its median IoU."""
    overlaps = iou(model.rank(data.batch).spans[:, 0], data.span)
    return int(overlaps.median(dim=0).indices)


def against_guessing(model: Model, data: Practice) -> dict[str, Any]:
    """The scores of a model, and of the constant span that suits `data` best."""
    constant = iou(all_spans(data.match[:1]).float(), data.span[:, None])
    overlaps = {
        "model": iou(model.rank(data.batch).spans[:, 0], data.span),
        "best constant span": constant[:, constant.mean(dim=0).argmax()],
    }
    return {
        name: {
            "R@1,IoU=0.5": 100 * (each > 0.5).float().mean().item(),
            "mIoU": 100 * each.mean().item(),
        }
        for name, each in overlaps.items()
    }
