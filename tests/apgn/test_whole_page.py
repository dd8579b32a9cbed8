"""The model on the page "APGN on one page" is the library's published APGN."""

import re
from types import SimpleNamespace

import pytest
import torch
from support import ROOT
from torch.testing import assert_close

from tools.site.executing import read_cells
from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.settings import configure
from tsl_nb.task.batches import Batch
from tsl_nb.training.register import build_model

FEATURES, WORDS = 7, 12
RENAMED = {  # from the library's names of weights to the page's
    r"sentence\.vectors\.table": "embed.weight",
    r"\.attention\.project\.": ".attention.in_proj_",
    r"attention\.merge": "attention.out_proj",
    r"attention\.norm": "norm",
    r"coattention\.project": "w_s",
    r"(coattention\.)?gru\.gru": "gru",
    r"head\.": "",
    r"regressor\.layers\.(\d)": lambda m: f"regressor.{2 * int(m[1])}",
    r"encoder\.per_clip": "mlp1",
    r"encoder\.per_proposal": "mlp2",
    r"graph\.(\d)\.own": r"theta1.\1",
    r"graph\.(\d)\.relative": r"theta2.\1",
    "scorer": "mlp3",
    "corrector": "mlp4",
}


@pytest.fixture(scope="module")
def page():
    """What the cells of the model define. Their ids begin with `model-`."""
    names = {}
    for cell in read_cells(ROOT / "nbs/2_apgn/06_whole.ipynb"):
        if cell["id"].startswith("model-"):
            exec(cell["source"], names)
    return SimpleNamespace(**names)


def as_on_the_page(weights):
    renamed = {}
    for name, weight in weights.items():
        for old, new in RENAMED.items():
            name = re.sub(old, new, name)
        if name.startswith("regressor") and weight.ndim == 2:
            weight = weight.unflatten(1, (3, -1)).mT
        renamed[name] = weight
    return renamed


@pytest.fixture(params=range(3))
def models(page, request):
    """The library's model and the page's, with the same weights."""
    torch.manual_seed(request.param)
    config = configure(
        {
            "model": "apgn",
            "preset": "paper",
            "size": "paper",
            "clips": page.T,
            "width": page.D,
            "position_width": page.CODE,
            "heads": page.HEADS,
            "proposals": page.AT_LEAST,
            **{f"{name}_weight": w for name, w in page.LAMBDA.items()},
        }
    )
    library = build_model(config, Inputs(FEATURES, WORDS)).double()
    for weight in library.parameters():  # large enough for each part to matter
        if weight.ndim == 2:
            torch.nn.init.kaiming_normal_(weight)
    ours = page.APGN(FEATURES, WORDS).double()
    ours.load_state_dict(as_on_the_page(dict(library.named_parameters())))
    return library, ours


@pytest.fixture
def batch(page, models):
    """Padded sentences. One moment holds no clip's centre, one every clip's."""
    real = torch.arange(6) < torch.tensor([[6], [1], [3], [4]])
    spans = [[2.2, 7.9], [4.6, 4.9], [0, page.T], [page.T - 3.3, page.T]]
    return Batch(
        torch.randn(3, page.T, FEATURES).double(),
        torch.tensor([0, 1, 1, 2]),
        torch.randint(2, WORDS, (4, 6)) * real,
        torch.tensor(spans).double(),
    )


def test_the_losses_and_their_gradients_are_the_librarys(page, models, batch):
    library, ours = models
    expected = library.losses(batch)
    found = page.losses(
        ours, batch.clips[batch.video], batch.words, batch.span
    )
    assert_close(found, expected, rtol=1e-6, atol=1e-6)
    (sum(expected.values()) + sum(found.values())).backward()
    assert_close(
        {name: w.grad for name, w in ours.named_parameters()},
        as_on_the_page({k: w.grad for k, w in library.named_parameters()}),
        rtol=1e-5,
        atol=1e-5,
    )


def test_the_answers_are_the_librarys(page, models, batch):
    library, ours = models
    expected = library.eval().rank(batch)
    spans, scores = page.answer(
        ours.eval(), batch.clips[batch.video], batch.words
    )
    kept = expected.scores >= 0
    assert_close(scores, expected.scores, rtol=1e-6, atol=1e-6)
    assert_close(spans[kept], expected.spans[kept], rtol=1e-6, atol=1e-6)
