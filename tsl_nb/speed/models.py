"""Times of the models: a step, an answer, a tree, and what the short cuts save.

Inputs are drawn afresh each time, so that nothing can be tuned to them. Features
are 500 wide, and sentences have 12 words. Times are in milliseconds.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from tsl_nb.apgn.consolidation import (
    EdgeConvolution,
    ProposalEncoder,
    literal_edges,
    literal_proposal,
)
from tsl_nb.apgn.model import APGN
from tsl_nb.base.devices import pick_device
from tsl_nb.data.words import Vocabulary
from tsl_nb.encoders.coattention import CoAttention, literal_coattention
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.encoders.matching import relevance_to
from tsl_nb.encoders.sentence import Sentences, WordVectors
from tsl_nb.mhst.by_hand import TreeSettings, grow_by_hand
from tsl_nb.mhst.tree import grow
from tsl_nb.runs.folders import Run
from tsl_nb.runs.localizer import Localizer
from tsl_nb.runs.settings import configure
from tsl_nb.task.batches import Examples
from tsl_nb.training.loop import Stepper
from tsl_nb.training.predictor import predict
from tsl_nb.training.register import Config, build_model

type Times = dict[str, float]


def time_once(call: Callable[[], object]) -> float:
    """The seconds that a call takes, until a GPU has finished too."""
    start = time.perf_counter()
    call()
    for kind in (torch.cuda, torch.mps):
        if kind.is_available():
            kind.synchronize()
    return time.perf_counter() - start


def timed(call: Callable[[], object], seconds: float = 1) -> float:
    """Milliseconds a call, from at least three calls and about this long.

    It is the median after one call to warm up.
    """
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < seconds:
        times.append(time_once(call))
    return 1000 * statistics.median(times[1:])


INPUTS = Inputs(feature_width=500, words=1002, word_width=300)


def random_examples(sentences: int, clips: int) -> Examples:
    """Labelled sentences, each with a video of its own."""
    rng = np.random.default_rng()
    start = rng.uniform(0, 0.7 * clips, sentences)
    return Examples(
        rng.standard_normal((sentences, clips, 500), np.float32),
        np.arange(sentences),
        rng.integers(2, 1002, (sentences, 12)),
        np.c_[start, start + 0.3 * clips],
        start,
    )


@torch.no_grad()
def random_model(config: Config, examples: Examples) -> Model:
    """A model with random weights, which costs what a trained one does.

    APGN's cost depends on how many clips it calls foreground. Its classifier's
    bias is set so that three in ten are, as after training on Charades-STA.
    """
    model = build_model(config, INPUTS).eval()
    for part in model.modules():
        if isinstance(part, WordVectors):
            part.table.normal_(0, 0.4)
    if isinstance(model, APGN):
        logits = model(examples.batch(np.arange(8))).found.foreground
        model.head.classifier[-1].get_parameter("bias").sub_(
            logits.quantile(0.7)
        )
    return model.to(pick_device(config.device))


def time_model(
    name: str, preset: str, clips: int, seconds: float = 1
) -> Times:
    """Training and answering, through the calls that users make; per sentence."""
    config = configure({"model": name, "preset": preset, "clips": clips})
    examples, device = random_examples(32, clips), pick_device(config.device)
    model, rows = random_model(config, examples), np.arange(32)
    vocabulary = Vocabulary([f"w{n}" for n in range(1000)])
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Path(folder), config, INPUTS, vocabulary, {}, {})
        run.save_weights(model)
        locate = Localizer(run, device).locate
    many = [
        " ".join(words)
        for words in np.random.default_rng().choice(
            vocabulary.words, (160, 12)
        )
    ]
    video = examples.clips[0]
    questions = replace(examples, span=None, frame=None)
    times = {
        "evaluation": timed(
            lambda: predict(model, config, questions, rows + 30.0), seconds
        )
        / 32,
        "locate, 1 sentence": timed(
            lambda: locate(video, many[0], 30), seconds
        ),
        "locate, 160 sentences": timed(
            lambda: locate(video, many, 30), seconds
        )
        / 160,
    }
    step = Stepper(model, config)
    batch = examples.batch(rows, rows[::-1]).to(device)
    return times | {
        "training step": timed(lambda: step(batch, 0), seconds) / 32
    }


@torch.inference_mode()
def time_tree(clips: int, seconds: float = 1) -> Times:
    """One tree, by hand and as one of a batch of 32."""
    x = torch.randn(32, clips, 64)
    key = torch.randn(32, 64) / 8
    s = TreeSettings()

    def by_hand() -> object:
        return grow_by_hand(
            x[0], lambda v: (v @ key[0]).sigmoid(), torch.lerp, s
        )

    return {
        "batched": timed(
            lambda: grow(x, relevance_to(key), torch.lerp, s), seconds
        )
        / 32,
        "by hand": timed(by_hand, seconds),
    }


@torch.inference_mode()
def time_short_cuts(width: int, clips: int, seconds: float = 1) -> Times:
    """APGN's parts for one of 16 sentences on a video, with 30% of the clips proposing."""
    attend = CoAttention(width)
    encoder = ProposalEncoder(width, 0)
    graph = EdgeConvolution(width)
    x = torch.randn(16, clips, width)
    words = torch.randn(16, 12, width)
    real = torch.ones(16, 12).bool()
    sentences = Sentences(words, real, words[:, 0])
    video = torch.zeros(16).long()
    kept = (torch.arange(clips) < 0.3 * clips).expand(16, -1)
    spans = (torch.rand(16, clips, 2) + torch.tensor([0, 0.3 * clips])).clamp(
        max=clips
    )
    spans[..., 0] /= 2
    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "Eq. 1-3": (
            lambda: attend(x[:1], video, sentences),
            lambda: literal_coattention(attend, x[0], words[0]),
        ),
        "Eq. 6-9": (
            lambda: encoder(x, spans, kept),
            lambda: [
                literal_proposal(encoder, x[0], span)
                for span in spans[0, kept[0]]
            ],
        ),
        "Eq. 10-11": (
            lambda: graph(x, kept),
            lambda: literal_edges(graph, x[0, kept[0]]),
        ),
    }
    times = {}
    for name, (ours, literal) in pairs.items():
        times[name] = timed(ours, seconds) / 16
        times[f"{name}, literal"] = timed(literal, seconds)
    return times
