"""Cross-validation: every video of train and val is held out once.

A test split of a few hundred sentences cannot show a difference of one point, and
may not be used to choose settings. The folds together hold many more sentences,
and leave the test split unseen.
"""

import hashlib
from dataclasses import replace

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import RowNumber
from tsl_nb.data.checks import hold_out
from tsl_nb.data.datasets import Dataset


def in_fold(dataset: Dataset, fold: int, folds: int) -> Dataset:
    """The data set with one fold of train and val as its test split.

    A tenth of the other videos choose the epoch. A video's fold comes from a hash
    of its id, so it depends on neither the seed nor the order of a file.
    """
    pooled = dataset.splits["train"] + dataset.splits["val"]
    keys = sorted(
        {r.key for r in pooled},
        key=lambda key: hashlib.sha256(f"fold {key}".encode()).digest(),
    )
    if len(keys) < 2 * folds:
        raise InputError(
            f"{folds} folds need {2 * folds} videos in train and val, "
            f"which have {len(keys)}"
        )
    held = set(keys[fold::folds])
    # Two files may each have numbered their sentences from 0.
    if len({str(r.qid) for r in pooled}) < len(pooled):
        pooled = [replace(r, qid=RowNumber(n)) for n, r in enumerate(pooled)]
    train, val = hold_out([r for r in pooled if r.key not in held])
    test = [r for r in pooled if r.key in held]
    dataset.findings.add(
        "read",
        f"fold {fold} of {folds}: {len(test):,} sentences of train and val "
        "stand in for test, which is not used",
    )
    return replace(dataset, splits={"train": train, "val": val, "test": test})
