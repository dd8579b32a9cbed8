"""What one step of a run costs on this machine, from a few steps on random input.

A published batch can take a laptop minutes. So on a CPU the batch grows only
while steps stay short, and the rest is scaled: a step has a fixed cost, mostly
the optimiser's, and a cost for each sentence.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsl_nb.base.devices import pick_device
from tsl_nb.baselines.span_map import MapConv, cell_spans
from tsl_nb.baselines.tan import MapSettings
from tsl_nb.encoders.interface import Inputs
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.runs.modules import BUILT_IN
from tsl_nb.task.batches import Batch, Examples
from tsl_nb.training.loop import Stepper
from tsl_nb.training.predictor import ask_model
from tsl_nb.training.register import Config, build_model

SHORT = 0.25  # seconds: a CPU tries no larger batch after a longer step
LONG = 5  # the same, for the first and smallest batch
HEAVY = 2e9  # multiplications for one sentence, in the convolutions of a map


class Shape(NamedTuple):
    """What the data decide about the cost of a step."""

    inputs: Inputs
    words: int  # in a sentence, with the padding of its batch
    together: int  # sentences that share a video in a training batch
    asked: int  # sentences about one video, when answering


class Cost(NamedTuple):
    """Seconds and bytes, for one process."""

    step: float
    answer: float  # to one sentence
    weights: int
    activations: float  # that a step keeps for its backward pass


def random_examples(
    config: Config, shape: Shape, count: int, together: int
) -> Examples:
    rng, clips = np.random.default_rng(0), config.clips
    size = math.ceil(count / together), clips, shape.inputs.feature_width
    start = rng.uniform(0, 0.7 * clips, count)
    words = min(shape.words, config.max_words or shape.words)
    return Examples(
        rng.standard_normal(size, np.float32),
        np.arange(count) // together,
        rng.integers(2, shape.inputs.words, (count, words)),
        np.c_[start, start + 0.3 * clips],
        start,
    )


def seconds_of(call: Callable[[], object], device: torch.device) -> float:
    """The median time of up to five calls; of one, if it is not short."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < SHORT:
        start = time.perf_counter()
        call()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def kept_bytes(stepper: Stepper, batch: Batch) -> int:
    """Take a step, and count what it kept for its backward pass, less weights."""
    kept: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        kept[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda x: x):
        stepper(batch, 0)
    for weight in stepper.weights:
        kept.pop(weight.untyped_storage().data_ptr(), None)
    return sum(kept.values())


def weight_bytes(config: Config, inputs: Inputs) -> int:
    # A user's model may compute with its tensors as it is built.
    with torch.device("meta" if config.model in BUILT_IN else "cpu"):
        model = build_model(config, inputs)
    return sum(tensor.nbytes for tensor in model.state_dict().values())


def time_steps(config: Config, shape: Shape, device: torch.device) -> Cost:
    """The cost of exactly this model."""
    model = build_model(config, shape.inputs)
    for part in model.modules():
        if isinstance(part, WordVectors):
            part.table.detach().normal_(0, 0.4)
    stepper = Stepper(model.to(device), config)

    def batch_of(count: int) -> Batch:
        examples = random_examples(config, shape, count, shape.together)
        rows = np.arange(count)
        return examples.batch(rows, rows[::-1]).to(device)

    def step(count: int) -> float:
        batch = batch_of(count)
        return seconds_of(lambda: stepper(batch, 0), device)

    whole = math.ceil(config.batch_size / config.processes)
    first = size = min(2, whole) if device.type == "cpu" else whole
    kept = kept_bytes(stepper, batch_of(first))  # which also warms up
    least = seconds = step(first)
    while size < whole and seconds < (LONG if size == first else SHORT):
        seconds = step(size := min(3 * size, whole))
    if (
        size == first
    ):  # the whole batch, or so slow that the fixed cost is lost
        seconds *= whole / size
    elif size < whole:
        # Noise may hide the growth, but a sentence is never nearly free.
        each = max((seconds - least) / (size - first), seconds / size / 4)
        seconds += each * (whole - size)

    count = size if device.type == "cpu" else 256
    questions = random_examples(config, shape, count, shape.asked)
    asked = (
        stepper.average,
        config,
        questions,
        np.full(count, 1e-2),
        5,
    )  # no windows
    answer = seconds_of(lambda: ask_model(*asked), device) / count
    weights = weight_bytes(config, shape.inputs)
    return Cost(seconds, answer, weights, kept * whole / first)


@torch.no_grad()
def place_seconds(cells: int, width: int) -> float:
    """What one place of a map's kernel takes, forwards, for one sentence on a CPU."""
    layer, x = MapConv(width, 3), torch.randn(cells, 2, width)
    near = torch.randint(cells, (9, cells))
    return seconds_of(lambda: layer(x, near), x.device) / 2 / 9


def cost_of(config: Config, shape: Shape) -> Cost:
    """What a run's steps and answers cost on its device.

    One sentence through a published map of spans can take a CPU half a minute.
    So there the model is timed without its convolutions, which are then counted.
    """
    device = pick_device(config.device)
    if not isinstance(config, MapSettings) or device.type != "cpu":
        return time_steps(config, shape, device)
    cells, places = len(cell_spans(config.clips)), (config.kernel | 1) ** 2
    if cells * places * config.layers * config.width**2 < HEAVY:
        return time_steps(config, shape, device)
    rest = time_steps(config.model_copy(update={"layers": 0}), shape, device)
    forward = config.layers * places * place_seconds(cells, config.width)
    maps = math.ceil(config.batch_size / config.processes)
    fetched = 4 * maps * cells * places * config.width  # for one layer
    maps *= 2 if getattr(config, "match_weight", 0) else 1  # WSTAN's negatives
    return Cost(
        # Forwards twice, to save memory, and backwards for as long again.
        rest.step + 4 * forward * maps,
        rest.answer + forward,
        weight_bytes(config, shape.inputs),
        rest.activations + fetched,
    )
