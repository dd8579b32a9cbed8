"""Our own layers against PyTorch's, inside whole models.

A layer of our own stays only if it makes a training step or an answer at least
15% faster. Each is swapped for the plain form that its chapter shows first.
"""

import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F

from tsl_nb.baselines.parts import Conv, plain_conv
from tsl_nb.baselines.span_map import MapConv, plain_map_conv
from tsl_nb.encoders.gru import BiGRU, plain_gru
from tsl_nb.encoders.layers import Dropout
from tsl_nb.runs.settings import configure
from tsl_nb.speed.models import (
    Times,
    random_examples,
    random_model,
    time_once,
)
from tsl_nb.training.loop import Stepper

BY_HAND_CASES = [
    ("GRU", "apgn", "compact", 32),
    ("GRU", "apgn", "compact", 128),
    ("dropout", "apgn", "compact", 32),
    ("dropout", "mhst", "compact", 128),
    ("convolution", "drn", "compact", 64),
    ("convolution", "lgi", "paper", 128),
    ("map convolution", "2d-tan", "compact", 24),
    ("map convolution", "2d-tan", "compact", 64),
]


@contextmanager
def plain(piece: str, clips: int) -> Iterator[None]:
    """Within this, every model uses PyTorch's form of one piece."""
    swaps: dict[str, list[tuple[type, str, Callable[..., Any]]]] = {
        "GRU": [
            (BiGRU, "by_hand", lambda *_: False),
            (BiGRU, "forward", lambda layer, *x: plain_gru(layer.gru, *x)),
        ],
        "dropout": [
            (
                Dropout,
                "forward",
                lambda layer, x: F.dropout(
                    x, layer.dropped / 256, layer.training
                ),
            )
        ],
        "convolution": [(Conv, "forward", plain_conv)],
        "map convolution": [
            (
                MapConv,
                "forward",
                lambda layer, x, _: plain_map_conv(layer, x, clips),
            )
        ],
    }
    with ExitStack() as stack:
        for swap in swaps[piece]:
            stack.enter_context(patch.object(*swap))
        yield


def time_by_hand(
    piece: str, name: str, preset: str, clips: int, seconds: float = 3
) -> Times:
    """How many times as long a model takes with PyTorch's form of a piece."""
    given = {"model": name, "preset": preset, "clips": clips, "device": "cpu"}
    config = configure(given)
    rows = np.arange(8 if preset == "paper" else 32)
    examples = random_examples(len(rows), clips)
    step = Stepper(random_model(config, examples), config)
    rank = torch.inference_mode()(step.average.rank)
    batch = examples.batch(rows, rows[::-1])
    shared, alone = (
        examples.batch(rows, video=0 * rows),
        examples.batch(rows[:1]),
    )

    def ratio(call: Callable[[], object]) -> float:
        # The two take turns, so that a busy moment slows both alike.
        ratios, spent = list[float](), 0.0
        while len(ratios) < 4 or spent < seconds:
            ours = time_once(call)
            with plain(piece, clips):
                theirs = time_once(call)
            ratios.append(theirs / ours)
            spent += ours + theirs
        return statistics.median(ratios[1:])

    return {
        "training step, ratio": ratio(lambda: step(batch, 0)),
        "sentences on one video, ratio": ratio(lambda: rank(shared)),
        "one sentence, ratio": ratio(lambda: rank(alone)),
    }
