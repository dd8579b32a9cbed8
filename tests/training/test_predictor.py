"""The predictor's batches change no answer."""

from unittest.mock import patch

import numpy as np
import pytest
import torch

from tsl_nb.encoders.interface import Inputs
from tsl_nb.encoders.video import VideoEncoder
from tsl_nb.runs.settings import configure
from tsl_nb.task.batches import Examples
from tsl_nb.training.predictor import predict
from tsl_nb.training.register import build_model


@pytest.mark.parametrize("name", ["apgn", "mhst"])
def test_a_video_is_encoded_once_over_batches_and_afresh_in_each_call(name):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    config = configure({"model": name, "clips": 8, "width": 16})
    model = build_model(config, Inputs(feature_width=3, words=9)).eval()
    clips = rng.standard_normal((2, 8, 3), "f4")
    video = np.array([0, 1, 0, 0, 1, 0, 1, 1])
    examples = Examples(clips, video, rng.integers(2, 9, (8, 4)))
    jobs = []
    encoder = next(m for m in model.modules() if isinstance(m, VideoEncoder))
    encoder.project.register_forward_hook(lambda *_: jobs.append(1))

    def best():
        jobs.clear()
        return np.array(predict(model, config, examples, np.full(8, 30.0), 1))

    for _ in range(2):
        with patch.object(type(config), "footprint", 2**20):
            in_pairs = best()
        assert len(jobs) == 2
        assert in_pairs == pytest.approx(best(), abs=1e-3)
        encoder.project.weight.data.normal_()
