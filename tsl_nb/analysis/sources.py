"""From what a user names to marked answers, one set for each seed."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from tsl_nb.analysis.answers import (
    Answers,
    Data,
    Origin,
    identity,
    in_order,
    of_file,
)
from tsl_nb.base.errors import InputError
from tsl_nb.data.labels import Record
from tsl_nb.data.places import shown, without_places
from tsl_nb.data.sources import entries
from tsl_nb.runs.pairing import key_of
from tsl_nb.runs.predictions import read_predictions

if TYPE_CHECKING:  # prediction files need no torch
    from tsl_nb.runs.folders import Run

type Source = str | Path | Run

BESIDE_RUNS = (".ipynb", ".error", ".job", ".old")  # what a table puts there
WHERE = ("dataset", "features", "word_vectors", "text_encoder")
OF_A_SEED = ("seed", "fold", "device", "processes")


def is_run(path: Path) -> bool:
    return (path / "config.json").exists()


def matches(source: Source) -> list[Path]:
    """A run or a file; or the runs in a folder; or what a pattern fits."""
    path = Path(getattr(source, "folder", source)).expanduser()  # type: ignore[arg-type]
    if path.is_dir() and not is_run(path):
        return [p for p in entries(path) if is_run(p)] or [path]
    if path.exists():
        return [path]
    if found := glob.glob(str(path)):  # noqa: PTH207
        return sorted(map(Path, found))
    raise InputError(f"{path}: there is no such run or prediction file")


def members(group: Source | Iterable[Source]) -> list[Path]:
    """The runs, or the prediction files, of one model's seeds."""
    is_one = isinstance(group, str) or not isinstance(group, Iterable)
    sources: Any = [group] if is_one else group
    paths = [path for source in sources for path in matches(source)]
    paths = [
        path
        for path in paths
        if not (path.suffix in BESIDE_RUNS and path.with_suffix("") in paths)
    ]
    if not paths:
        raise InputError("a group needs at least one run or prediction file")
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise InputError(f"{shown(path)}: is in one group twice")
    for path in paths:
        if path.is_dir() != paths[0].is_dir():
            raise InputError(
                f"{paths[0]} and {path}: a group is all runs, or all files"
            )
    return paths


def name_of(paths: Sequence[Path]) -> str:
    """A path, or the start that several share. It holds no user's name."""
    names = [shown(path) for path in paths]
    return names[0] if len(names) == 1 else os.path.commonprefix(names) + "*"  # noqa: RUF071


def read(paths: list[Path], data: Data) -> dict[Path, Answers]:
    """Each one's answers. A file beside a run is marked on that run's sentences."""
    found: dict[Path, Answers] = {}
    if folders := list(dict.fromkeys(filter(Path.is_dir, paths))):
        from tsl_nb.analysis.of_runs import of_runs

        found = of_runs(folders, data)
    run = next(iter(found.values()), None)
    for path in (path for path in paths if path not in found):
        lines = list(read_predictions(path))
        try:
            truths = [run.truth] if run else data.truths
            found[path] = of_file(path, lines, truths, data.rule)
        except InputError as error:
            if run is None or not lines:
                raise
            raise InputError(
                f"{path} is not on the sentences of {run.path}: {error}"
            ) from None
    return found


def differences(a: Origin, b: Origin) -> dict[str, tuple[Any, Any]]:
    """The settings that both have, with other values. Moved data are the same."""
    is_moved = a.stamps.get("data", 0) == b.stamps.get("data", 1)
    pairs = {
        name: (legible(value), legible(b.settings[name]))
        for name, value in a.settings.items()
        if name in b.settings and not (is_moved and name in WHERE)
    }
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def legible(value: Any) -> Any:
    return without_places(value) if isinstance(value, str) else value


def check_seeds(runs: list[Answers]) -> None:
    """Stop unless the runs are one setup's, each with a seed of its own.

    A recipe follows the size of the data, so folds may differ in their settings.
    """
    firsts: dict[object, Answers] = {}
    seen: dict[object, Answers] = {}
    for run in runs:
        seed, fold = (run.origin.settings.get(n) for n in ("seed", "fold"))
        first = firsts.setdefault(fold, run)
        other = differences(first.origin, run.origin).keys() - OF_A_SEED
        if (
            other
            or run.origin.settings["model"] != runs[0].origin.settings["model"]
        ):
            raise InputError(
                f"{first.path if other else runs[0].path} and {run.path} differ "
                f"in {', '.join(sorted(other)) or 'model'}. A group holds the "
                "seeds of one setup"
            )
        if (twin := seen.setdefault((seed, fold), run)) is not run:
            raise InputError(
                f"{twin.path} and {run.path} both have seed {seed}, which "
                "would count twice. Keep one"
            )


def with_shared_measures(some: list[Answers]) -> list[Answers]:
    """Without mAP, unless all have it: a fold may lack sentences of several spans."""
    width = min(each.marks.shape[1] for each in some)
    return [replace(each, marks=each.marks[:, :width]) for each in some]


def pooled(folds: list[Answers]) -> Answers:
    """One seed's answers, in all its folds."""
    if len(folds) == 1:
        return folds[0]
    records = [record for fold in folds for record in fold.records]
    first = [windows for fold in folds for windows in fold.first]
    order = in_order(records)
    marks = np.concatenate(
        [fold.marks for fold in with_shared_measures(folds)]
    )
    blinds = [fold.origin.blind or 0 for fold in folds]
    blind = fmean(blinds, [len(fold.records) for fold in folds])
    return replace(
        folds[0],
        records=[records[i] for i in order],
        first=[first[i] for i in order],
        marks=marks[order],
        notes=[note for fold in folds for note in fold.notes],
        origin=replace(folds[0].origin, blind=blind or None),
    )


def seeds_of(group: list[Answers]) -> list[Answers]:
    """A group's answers, with each seed's folds pooled."""
    if not group[0].origin.settings:
        return group
    check_seeds(group)
    seeds = defaultdict(list)
    for run in sorted(group, key=lambda r: r.origin.settings.get("fold") or 0):
        seeds[run.origin.settings["seed"]].append(run)
    return [pooled(seeds[seed]) for seed in sorted(seeds)]


def asked(answers: Answers) -> dict[tuple[str, int], Record]:
    """The sentences that it has a line for, by what they are and their repeat."""
    found, seen = {}, Counter[str]()
    for record in answers.records:
        if not (answers.unasked and key_of(record) in answers.unasked):
            seen[name := str(identity(record))] += 1
            found[name, seen[name]] = record
    return found


def refuse_other_sentences(seeds: list[Answers]) -> None:
    """A difference between two tests says nothing of the models."""
    a, ours = seeds[0], asked(seeds[0])
    for b in seeds[1:]:
        if b.records == a.records and b.unasked == a.unasked:
            continue
        theirs = asked(b)
        odd = [(a, r) for key, r in ours.items() if key not in theirs]
        odd += [(b, r) for key, r in theirs.items() if key not in ours]
        if odd:
            owner, r = odd[0]
            shared = len(ours.keys() & theirs.keys())
            raise InputError(
                f"{a.path} and {b.path} are on different sentences, and cannot "
                f"be compared: of {len(ours):,} and {len(theirs):,}, they share "
                f"{shared:,} with the same true spans. Only {owner.path} has "
                f"{r.sentence!r:.80} in video {r.video} at {r.spans[0][0]:g} to "
                f"{r.spans[0][1]:g} s"
            )
