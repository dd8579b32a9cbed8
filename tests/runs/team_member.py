"""One process of test_team.py's team: it trains, and notes what it saw."""

import json
import os
import sys
from pathlib import Path

import torch

from tsl_nb.runs import scoring
from tsl_nb.runs import train as training

out, cases = Path(sys.argv[1]), json.loads(sys.argv[2])
seen, predict, conclude = {}, scoring.predict, training.conclude


def note_weights(run, job):
    seen["weights"] = torch.cat(
        [w.detach().flatten() for w in job.model.parameters()]
    )
    seen["asked"] = []
    conclude(run, job)


def note_questions(model, config, examples, *rest):
    seen.setdefault("asked", []).append(examples.video.tolist())
    return predict(model, config, examples, *rest)


training.conclude, scoring.predict = note_weights, note_questions
for name, settings in cases.items():
    training.train(out / name, **settings)
    torch.save(seen, out / f"{name}-{os.environ['RANK']}.pt")
