"""Is B better than A? By how much, with what other settings, and on which sentences?

The statistics are those of the tables. Every difference is B's score less A's.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal

import numpy as np

from tsl_nb.analysis import sources
from tsl_nb.analysis.answers import IOU, Answers, Data
from tsl_nb.analysis.sources import WHERE, Source
from tsl_nb.analysis.wording import (
    aligned,
    check_count,
    generated,
    scope,
    split_of,
    times,
)
from tsl_nb.base.errors import InputError
from tsl_nb.data.labels import Span, Windows
from tsl_nb.tables import latex
from tsl_nb.tables.gains import COVERS, Estimate, doubt, luck_of_seeds, short
from tsl_nb.task.metrics import intervals, summarise
from tsl_nb.task.spans import Array
from tsl_nb.videos.wording import legible

IN_A_PAPER = ("R@1,IoU=0.5", "R@1,IoU=0.7", "mIoU", "mAP")


@dataclass(frozen=True)
class Side:
    """One of the two models."""

    name: str
    scores: dict[str, float]  # means over its seeds
    spread: dict[str, float]  # standard deviations; none with one seed
    seeds: list[dict[str, float]]  # each one's scores
    own_settings: dict[str, Any]  # those that the other model does not have

    def cell(self, measure: str) -> str:
        spread = f" ± {self.spread[measure]:.1f}" if self.spread else ""
        return f"{self.scores[measure]:.1f}{spread}"


@dataclass(frozen=True)
class Change:
    """How one sentence fared. Pairs are A's, then B's."""

    sentence: str
    video: str
    truth: tuple[Span, ...]
    iou: tuple[float, float]  # means over the seeds
    answers: tuple[list[Windows], list[Windows]]  # each seed's first, if any

    def __str__(self) -> str:
        said = [f"{self.video}: true {times(self.truth)}"]
        if all(len(seeds) == 1 for seeds in self.answers):
            said += [f"{n} {times(s[0])}" for n, s in zip("AB", self.answers)]
        first = (
            f"  IoU {self.iou[0]:.2f} to {self.iou[1]:.2f}  {self.sentence}"
        )
        return f"{legible(first)}\n{'':20}{legible('; '.join(said))}"


def signed(value: float) -> str:
    return f"{round(value, 1) + 0.0:+.1f}"  # never -0.0


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two models on the same sentences."""

    a: Side
    b: Side
    verdict: str  # by mIoU
    difference: dict[str, Estimate]  # by measure
    covers: str  # whose luck the intervals cover
    sentences: int
    videos: int
    split: str | None
    settings: dict[str, tuple[Any, Any]]  # those that differ
    gained: list[Change]
    lost: list[Change]
    notes: list[str]

    def cells(self, measure: str) -> list[str]:
        mean, low, high = map(signed, self.difference[measure])
        sides = [side.cell(measure) for side in (self.a, self.b)]
        return [short(measure), *sides, mean, f"{low} to {high}"]

    def method(self) -> list[str]:
        """What the figures are."""
        counts = [len(side.seeds) for side in (self.a, self.b)]
        seeds = " and ".join(map(str, dict.fromkeys(counts)))
        spread = f"Means ± standard deviations over {seeds} seeds."
        over = scope(self.sentences, self.videos, self.split)
        return [
            *[spread] * (max(counts) > 1),
            f"The difference is paired over {over}, with a 95% interval.",
            COVERS[self.covers],
        ]

    def settings_text(self) -> str:
        rows = [[n, str(a), str(b)] for n, (a, b) in self.settings.items()]
        parts = [aligned([["Setting", "A", "B"], *rows], "<")] * bool(rows)
        return "\n".join(parts + [
            f"Only {letter} has {', '.join(side.own_settings)}."
            for letter, side in zip("AB", (self.a, self.b))
            if side.own_settings
        ])  # fmt: skip

    def __repr__(self) -> str:
        *_, gain, interval = self.cells("mIoU")
        head = ["", "A", "B", "B - A", "95% interval"]
        changes = {
            "B gains most on": self.gained,
            "B loses most on": self.lost,
        }
        parts = [
            f"A: {legible(self.a.name)}\nB: {legible(self.b.name)}",
            f"By mIoU: {self.verdict}, at {gain} ({interval}).",
            aligned([head, *map(self.cells, self.difference)]),
            "\n".join(map(legible, [*self.method(), *self.notes])),
            self.settings_text(),
            *(
                "\n".join([f"{title}:", *map(str, some)])
                for title, some in changes.items()
                if some
            ),
        ]
        return "\n\n".join(filter(None, parts))

    def json(self) -> str:
        """Everything, as one object."""
        difference = {m: e._asdict() for m, e in self.difference.items()}
        return json.dumps(asdict(self) | {"difference": difference})

    def latex(self) -> str:
        """A booktabs table, with a row for each model."""
        a, b = self.a.name, self.b.name
        columns = [self.cells(m) for m in IN_A_PAPER if m in self.difference]
        names = ["", f"A: {a}", f"B: {b}", "B − A", "95% interval"]
        grid = latex.tabular(list(zip(names, *columns)), rules=[2])
        notes = [*self.method(), f"By mIoU: {self.verdict}.", *self.notes]
        return latex.table(f"{b} against {a}", [grid], notes)


def side_of(name: str, seeds: list[Answers], other: Answers) -> Side:
    scores = [summarise(seed.marks) for seed in seeds]
    values = {m: [each[m] for each in scores] for m in scores[0]}
    theirs = other.origin.settings
    return Side(
        name,
        {m: fmean(v) for m, v in values.items()},
        {m: stdev(v) for m, v in values.items() if len(v) > 1},
        scores,
        {
            name: sources.legible(value)
            for name, value in seeds[0].origin.settings.items()
            if theirs and name not in theirs
        },
    )


def estimates(
    a: Side, b: Side, difference: Array, videos: list[str]
) -> dict[str, Estimate]:
    """Each measure's difference, from that of the (sentence, measure) marks."""
    bounds, found = intervals(difference, videos), {}
    for measure, mean in summarise(difference).items():
        groups = [tuple(s[measure] for s in side.seeds) for side in (a, b)]
        noise = luck_of_seeds(map(len, groups), set(groups))
        found[measure] = Estimate(mean, *bounds[measure]).widened(noise)
    return found


def changes(
    a: list[Answers], b: list[Answers], ious: Array, count: int
) -> list[list[Change]]:
    """The sentences on which B gains most, and those on which it loses most."""

    def change(row: int) -> Change:
        r, (before, after) = a[0].records[row], ious[:, row].tolist()
        ours, theirs = ([seed.first[row] for seed in side] for side in (a, b))
        return Change(
            r.sentence, r.video, r.spans, (before, after), (ours, theirs)
        )

    return [
        [
            change(row)
            for row in np.argsort(-gain, kind="stable")[:count]
            if gain[row] > 1e-9
        ]
        for gain in (ious[1] - ious[0], ious[0] - ious[1])
    ]


def other_settings(
    a: list[Answers], b: list[Answers]
) -> dict[str, tuple[Any, Any]]:
    found = sources.differences(a[0].origin, b[0].origin)
    if (
        max(len(a), len(b)) > 1
        and a[0].origin.settings
        and b[0].origin.settings
    ):
        found.pop("seed", None)
        ours, theirs = ([s.origin.settings["seed"] for s in x] for x in (a, b))
        found |= {"seed": (ours, theirs)} if ours != theirs else {}
    return found


def cautions(letter: str, side: Side, seeds: list[Answers]) -> list[str]:
    """What a reader must know of one side."""
    said = [note for seed in seeds for note in seed.notes]
    blind = seeds[0].origin.blind
    if blind is not None and side.scores["mIoU"] <= blind:
        said.append(
            f"It did not train: a blind baseline's mIoU is {blind:.1f}, so a "
            "win over it says little."
        )
    for stamp in ("code", "data"):
        if len({seed.origin.stamps.get(stamp) for seed in seeds}) > 1:
            said.append(f"Its seeds differ in their {stamp}.")
    return [f"{letter}: {note}" for note in dict.fromkeys(said)]


def unseen_causes(a: Answers, b: Answers) -> list[str]:
    """What may differ between two runs, though no setting shows it."""
    if not (a.origin.settings and b.origin.settings):
        return []
    other = sources.differences(a.origin, b.origin)
    said = ["No setting differs."] * (not other.keys() - {"seed"})
    if "seed" in other:
        said = [f"{line[:-1]} but the seed." for line in said]
    ours, theirs = a.origin.stamps, b.origin.stamps
    if ours.get("code") != theirs.get("code"):
        # Two models never share their code, and versions stamp data otherwise.
        return said + ["Their code differs."] * ("model" not in other)
    if ours.get("data") != theirs.get("data") and not other.keys() & WHERE:
        said.append("Their training data or features differ.")
    return said


def compare(
    a: Source | Iterable[Source],
    b: Source | Iterable[Source],
    *,
    annotations: str | Path | None = None,
    dataset: str | Path | None = None,
    features: str | None = None,
    fps: float | None = None,
    split: str | None = None,
    rule: Literal["strict", "inclusive"] = "strict",
    names: Sequence[str] | None = None,
    changed: int = 5,
) -> Comparison:
    """Compare two runs, two prediction files, or two groups of either.

    A group of seeds is a list, a folder of runs, or a pattern such as "runs/a-*".
    The true spans come from `annotations`, from `dataset`, or else from the runs'
    own data. `rule` is that of `tsl score`. `changed` is how many gains, and how
    many losses, to list.
    """
    check_count("changed", changed)
    groups = sources.members(a), sources.members(b)
    names = names or [sources.name_of(paths) for paths in groups]
    if isinstance(names, str) or len(names) != 2:
        raise InputError(f"names must be two, A's and B's, not {names!r}")
    data = Data(annotations, dataset, features, fps, split, rule)
    found = sources.read(groups[0] + groups[1], data)
    ours, theirs = (sources.seeds_of([found[p] for p in g]) for g in groups)
    sources.refuse_other_sentences(ours + theirs)
    both = sources.with_shared_measures(ours + theirs)
    ours, theirs = both[: len(ours)], both[len(ours) :]

    first = side_of(names[0], ours, theirs[0])
    second = side_of(names[1], theirs, ours[0])
    marks = np.array(
        [np.mean([s.marks for s in x], 0) for x in (ours, theirs)]
    )
    videos = [record.key for record in ours[0].records]
    difference = estimates(first, second, marks[1] - marks[0], videos)
    gain, count = difference["mIoU"], len(set(videos))
    verdict = doubt(gain.low, gain.high, count)
    if [seed.first for seed in ours] == [seed.first for seed in theirs]:
        verdict = "the same first answers"
    gained, lost = changes(ours, theirs, marks[..., IOU], changed)
    return Comparison(
        first,
        second,
        verdict or f"{'B' if gain.mean > 0 else 'A'} is better",
        difference,
        "videos and seeds" if first.spread or second.spread else "videos",
        len(videos),
        count,
        split_of(ours[0]),
        other_settings(ours, theirs),
        gained,
        lost,
        [
            *["An IoU at the threshold counts as a hit."] * (rule != "strict"),
            *cautions("A", first, ours),
            *cautions("B", second, theirs),
            *unseen_causes(ours[0], theirs[0]),
            *generated(ours[0]),
        ],
    )
