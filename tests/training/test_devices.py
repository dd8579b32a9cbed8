"""Every model on a stand-in GPU: it trains, it answers, and it seldom waits."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from cuda_autocast import Refused
from stand_in import StandIn
from support import TINY
from torch import nn

from tsl_nb import InputError, Localizer, train
from tsl_nb.base.devices import pick_device
from tsl_nb.baselines.parts import Conv
from tsl_nb.baselines.scdm import Modulated
from tsl_nb.encoders.gru import BiGRU, plain_gru
from tsl_nb.encoders.interface import Inputs
from tsl_nb.encoders.layers import Dropout
from tsl_nb.runs.settings import configure
from tsl_nb.task.batches import Examples
from tsl_nb.training.loop import Stepper
from tsl_nb.training.predictor import predict
from tsl_nb.training.recipes import PUBLISHED
from tsl_nb.training.register import build_model

# torch's own F.normalize takes an old path on mps.
pytestmark = pytest.mark.filterwarnings("ignore:at..frobenius_norm")
EVERY_MODEL = pytest.mark.parametrize("model", PUBLISHED)
BOTH_PRESETS = pytest.mark.parametrize("preset", ["compact", "paper"])

# The most waits for a CUDA device, in a training step and in a batch of answers.
# MHST's tree waits once a round, so its numbers hold for these 12 clips.
WAITS = {
    "apgn": (0, 4),
    "mhst": (9, 11),
    "scdm": (0, 3),
    "cmin": (0, 3),
    "lgi": (0, 3),
    "drn": (0, 3),
    "2d-tan": (0, 1),
    "wstan": (0, 1),
}
EXAMPLES = Examples(
    np.random.default_rng(0).standard_normal((3, 12, 6), np.float32),
    np.array([0, 1, 1, 2]),
    np.array([[2, 3, 4], [5, 6, 0], [7, 0, 0], [8, 2, 3]]),
    np.array([[1, 5], [0, 12], [6.5, 7], [4, 9]]),
    np.array([2, 3, 6.7, 8]),
)
BATCH = EXAMPLES.batch(np.arange(4), np.array([1, 0, 3, 2]))
NOTHING_RANDOM = dict.fromkeys(
    ["dropout", "feature_dropout", "channel_dropout", "word_dropout"], 0
)


@pytest.fixture(autouse=True)
def no_chosen_device(monkeypatch):
    monkeypatch.delenv("TSL_DEVICE", raising=False)


def built(**settings):
    config = configure(TINY | settings)
    torch.manual_seed(0)
    return build_model(config, Inputs(6, 9)), config


def answers(model, config):
    return predict(model, config, EXAMPLES, np.full(4, 30.0))


def rehearse(model, config, kind="cuda"):
    """The losses of one step, and the answers after it. Fails as a GPU would."""
    with StandIn(kind) as gpu:
        step = Stepper(model.to(gpu.device), config)
        with gpu.counting() as training:
            losses = step(BATCH.to(gpu.device), 1e-4)
        with gpu.counting() as answering:
            found = answers(step.average, config)
        assert not step.failed and all(found)
        losses = {name: loss.item() for name, loss in losses.items()}
    if kind == "cuda":
        for tally, most in zip((training, answering), WAITS[config.model]):
            assert tally.waits.total() <= most, f"waits at {tally.waits}"
    return losses, found


@EVERY_MODEL
@BOTH_PRESETS
def test_it_trains_in_bfloat16_on_cuda(model, preset):
    given = NOTHING_RANDOM | {"model": model, "preset": preset}
    losses, _ = rehearse(*built(**given, precision="bfloat16"))
    exact = Stepper(*built(**given))(BATCH, 1e-4)
    del losses["gradient"], exact["gradient"]
    total = sum(exact.values()).item()
    assert 0 < abs(sum(losses.values()) - total) < 0.05 * total


@EVERY_MODEL
@BOTH_PRESETS
def test_it_trains_on_mps(model, preset):
    rehearse(*built(model=model, preset=preset), "mps")


@EVERY_MODEL
@BOTH_PRESETS
@pytest.mark.slow
def test_in_float32_a_gpus_branches_give_the_cpus_values(model, preset):
    given = NOTHING_RANDOM | {"model": model, "preset": preset}
    losses, found = rehearse(*built(**given))
    network, config = built(**given)
    step = Stepper(network, config)
    exact = {name: x.item() for name, x in step(BATCH, 1e-4).items()}
    assert losses == pytest.approx(exact, rel=1e-3, abs=1e-5)
    for ours, theirs in zip(found, answers(step.average, config)):
        assert ours[0].score == pytest.approx(theirs[0].score, abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"transformer": True},
        {"second_stage": True},
        {"model": "mhst", "hypotheses": "pairs"},
        {"video_gru": True, "pca": 4},
        {"anchors": "long", "rank_by": "score"},
        {"classify": False, "pooling": "mean", "edges": "attention"},
        {"proposal_encoder": False, "graph_layers": 0, "zero_video": True},
        {"model": "mhst", "hypotheses": "all", "video_gru": True},
        {"model": "mhst", "objective": "both", "transformer": True},
        {"model": "2d-tan", "label": "frame"},
        {"model": "wstan", "label": "frame"},
        *(
            {"model": m, "head": "apgn"}
            for m in ("scdm", "cmin", "lgi", "drn")
        ),
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
@pytest.mark.slow
def test_other_parts_train_in_bfloat16_too(settings):
    rehearse(*built(**settings, precision="bfloat16"))


@pytest.mark.parametrize("kind", ["cuda", "mps"])
@pytest.mark.slow
def test_a_whole_run_and_its_loaded_copy(kind, dataset, tmp_path):
    given = TINY | {"device": "auto", "preset": "paper", "batch_size": 48}
    question = dataset / "features/test0.npy", "someone opens the door", 20, 1
    with StandIn(kind) as gpu, gpu.counting() as tally:
        run = train(tmp_path / "run", dataset=dataset, **given)
        there = Localizer.load(run.folder).locate(*question)
    assert tally.operations.total() > 1000
    here = Localizer.load(run.folder, "cpu").locate(*question)
    np.testing.assert_allclose(there, here, atol=1e-3)


def test_a_tensor_left_on_the_cpu_fails_the_rehearsal(monkeypatch):
    monkeypatch.setattr(
        "tsl_nb.apgn.proposals.centres", lambda n, like: torch.arange(n) + 0.5
    )
    with pytest.raises(Refused, match="on cuda:0 and on cpu"):
        rehearse(*built())


def test_a_gru_in_float16_fails_the_rehearsal(monkeypatch):
    monkeypatch.setattr(
        BiGRU, "forward", lambda self, x, real=None: plain_gru(self.gru, x)
    )
    with pytest.raises(Refused, match=r"addcmul.*float16"):
        rehearse(*built(precision="bfloat16"))


def test_one_wait_too_many_fails_the_rehearsal():
    model, config = built()
    model.head.register_forward_pre_hook(
        lambda _, given: None if given[0].isfinite().all() else pytest.fail()
    )
    with pytest.raises(AssertionError, match=r"waits at .*apgn.model\.py"):
        rehearse(model, config)


def test_a_copy_that_is_not_flattened_fails_the_rehearsal(monkeypatch):
    monkeypatch.setattr("tsl_nb.training.loop.copy_of", deepcopy)
    with pytest.raises(Refused, match="flatten_parameters"):
        rehearse(*built())


@pytest.mark.parametrize(
    ("call", "operations", "waits"),
    [
        (lambda x: (x + 1).sum(), 2, 0),
        (lambda x: x.view(2, 2).T[0], 0, 0),
        (lambda x: x.add_(torch.tensor(1.0)), 1, 0),
        (lambda x: x[0].item(), 0, 1),
        (lambda x: x.tolist(), 0, 1),
        (lambda x: x.cpu() + 1, 0, 1),
        (lambda x: x[x > 0], 2, 1),
        (lambda x: x[torch.arange(2)], 1, 1),
        (lambda x: x.nonzero(), 1, 1),
        (lambda x: torch.tensor([1.0], device=x.device), 1, 1),
        (lambda x: torch.ones(2).to(x.device, non_blocking=True), 1, 0),
    ],
)
def test_what_the_stand_in_counts(call, operations, waits):
    with StandIn() as gpu:
        x = torch.ones(4, device="cuda")
        with gpu.counting() as tally:
            call(x)
    assert tally.operations.total() == operations
    assert tally.waits.total() == waits


class Careless(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x + 1)
    backward = staticmethod(lambda _, gradient: gradient * torch.ones(4))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("cuda", lambda x: x.detach().numpy()),
        ("cuda", lambda x: torch.ones(4)[x.long()]),
        ("cuda", lambda x: torch.zeros(()).add_(x.sum())),
        ("cuda", lambda x: nn.Linear(4, 1)(x)),
        ("cuda", lambda x: Careless.apply(x).sum().backward()),
        ("mps", lambda x: x.double()),
        ("mps", lambda x: torch.from_numpy(np.ones(2)).to(x.device)),
        ("mps", lambda x: x.cuda()),
    ],
)
def test_what_the_stand_in_refuses(kind, call):
    with StandIn(kind), pytest.raises(Refused):
        call(torch.ones(4, device=kind).requires_grad_())


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_auto_finds_either_kind_of_gpu(kind, monkeypatch):
    other = {"cuda": "mps", "mps": "cuda"}[kind]
    with StandIn(kind):
        assert pick_device("auto").type == pick_device(kind).type == kind
        assert pick_device("cpu").type == "cpu"
        with pytest.raises(InputError, match=f"device is {other}, but"):
            pick_device(other)
        monkeypatch.setenv("TSL_DEVICE", "cpu")
        assert pick_device("auto").type == "cpu"
        assert pick_device(kind).type == kind
        monkeypatch.setenv("TSL_DEVICE", "gpu")
        with pytest.raises(InputError, match="TSL_DEVICE 'gpu' is not one of"):
            pick_device("auto")


def test_several_processes_never_share_mps():
    with StandIn("mps"):
        assert pick_device("auto", 2).type == "cpu"
        with pytest.raises(InputError, match="one process, not 2"):
            pick_device("mps", 2)


def test_on_mps_a_failed_step_never_reaches_the_optimiser():
    model, config = built(model="2d-tan")
    with StandIn("mps") as gpu:
        step = Stepper(model.to(gpu.device), config)
        broken = replace(BATCH, clips=BATCH.clips * torch.nan)
        step(broken.to(gpu.device), 1e-3)
        assert step.failed and not step.optimiser.state


@pytest.mark.parametrize(
    ("asked", "used"), [("none", "tf32"), ("ieee", "ieee")]
)
def test_tf32_lasts_for_a_step_and_yields_to_the_caller(asked, used, request):
    products, seen = torch.backends.cuda.matmul, []
    request.addfinalizer(lambda: setattr(products, "fp32_precision", "none"))
    products.fp32_precision = asked
    model, config = built(model="2d-tan")
    model.score.register_forward_hook(
        lambda *_: seen.append(products.fp32_precision)
    )
    model.score.weight.register_hook(
        lambda _: seen.append(products.fp32_precision)
    )
    Stepper(model, config)(BATCH, 1e-3)
    assert [*seen, products.fp32_precision] == [used, used, asked]


def test_dropout_keeps_its_rate_on_a_gpu():
    torch.manual_seed(0)
    with StandIn():
        kept = Dropout(0.25)(torch.ones(10_000, device="cuda")).cpu()
    assert (kept == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert kept.mean() == pytest.approx(1, abs=0.03)


def test_a_cpus_convolution_stays_in_float32():
    layer, x = Conv(4, 4, stride=2), torch.randn(3, 1, 4).bfloat16()
    with torch.autocast("cpu"):
        mixed = layer(x)
    assert mixed.equal(layer(x.float()))


def test_scdm_standardises_a_small_spread_in_float32():
    """Here the mean is 100.25, which bfloat16 would round to 100."""
    torch.manual_seed(0)
    block, x = Modulated(4, 1), torch.tensor([100, 100.5]).repeat(1, 4, 1).mT
    sentence = torch.randn(1, 1, 4), torch.tensor([[True]])
    with torch.autocast("cpu"):
        mixed = block(x.bfloat16(), *sentence)
    torch.testing.assert_close(mixed, block(x, *sentence), rtol=0, atol=0.01)


def test_lgi_is_built_on_meta_though_linspace_stays_behind(monkeypatch):
    """As it does in a process where transformers was first to use that device."""
    monkeypatch.setattr(
        torch, "linspace", partial(torch.linspace, device="cpu")
    )
    with torch.device("meta"):
        model, _ = built(model="lgi")
    assert model.project.weight.is_meta
