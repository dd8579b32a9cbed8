"""A table as text, as four files, and as a plot.

Every figure is marked as ours or as published, in every format. If a table
ran with anything but the paper's own data and recipe, every format says so.
Names come from users, so each format escapes what it would read as a formula,
as markup or as a command.
"""

import math
import re
import statistics
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from tsl_nb.base.style import (
    FRAME,
    MUTED,
    PALETTE,
    PREDICTION,
    new_figure,
    text,
)
from tsl_nb.data.files import write_json, write_text
from tsl_nb.data.spreadsheets import as_text
from tsl_nb.tables import latex
from tsl_nb.tables.gains import short
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.remarks import (
    caveat,
    cross_validation,
    exam_names,
    notes,
)
from tsl_nb.tables.table import WEIGHTS
from tsl_nb.tables.verdicts import UNTRAINED, judge_claim

EXAM = "scored on"  # a column, if the rows differ in that


def measures_of(outcome: Outcome) -> list[str]:
    """The table's measures, and the one that claims are judged by."""
    return list(dict.fromkeys([*outcome.table.measures, "mIoU"]))


def our_line(outcome: Outcome, row: str) -> dict[str, Any]:
    seeds = len(outcome.scores.get(row, []))
    line: dict[str, Any] = {
        "row": row,
        "source": "ours" if seeds else "failed",
        "seeds": seeds,
        "status": UNTRAINED if row in outcome.did_not_train else None,
    }
    for measure in measures_of(outcome):
        if values := outcome.values(row, measure):
            line[measure] = statistics.mean(values)
        if len(values) > 1:
            line[f"{measure} sd"] = statistics.stdev(values)
    return line


def figures(outcome: Outcome) -> pd.DataFrame:
    """A line for each row and source, with a mean and a spread for each measure."""
    exams = exam_names(outcome)
    lines: list[dict[str, Any]] = []
    for row in outcome.table.rows:
        if row.settings is not None:
            exam = exams.get(outcome.exams.get(row.name))
            lines.append(our_line(outcome, row.name) | {EXAM: exam})
        if row.published:
            lines.append(
                {"row": row.name, "source": "published", **row.published}
            )
    for name, scores in outcome.blind.items():
        exam = exams.get(outcome.blind_exams.get(name))
        lines.append({"row": name, "source": "blind", EXAM: exam, **scores})
    columns = ["row", "source", "seeds", *([EXAM] if exams else [])]
    columns += [name for m in measures_of(outcome) for name in (m, f"{m} sd")]
    columns += ["status"]
    return pd.DataFrame(lines, columns=columns).astype({"seeds": "Int64"})


def line_cells(line: dict[Any, Any], measures: list[str]) -> dict[str, str]:
    """One line of `figures` as text, by heading."""
    found, is_published = {}, line["source"] == "published"
    for measure in measures:
        mean, spread = line[measure], line[f"{measure} sd"]
        places = 2 if is_published or measure == WEIGHTS else 1
        heading = short(measure) + ", published" * is_published
        if pd.notna(mean):
            found[heading] = f"{mean:.{places}f}"
        if pd.notna(spread):
            found[heading] += f" ± {spread:.{places}f}"
    found |= {k: line[k] for k in (EXAM, "status") if pd.notna(line.get(k))}
    if line["source"] in ("ours", "failed"):
        found["seeds"] = str(line["seeds"] or "failed")
    return found


def cells(outcome: Outcome) -> pd.DataFrame:
    """The figures as text, with the published ones beside ours."""
    rows: dict[tuple[str, bool], dict[str, str]] = {}
    for line in figures(outcome).to_dict("records"):
        # A row of the user's may have the name of a blind baseline.
        key = line["row"], line["source"] == "blind"
        row = rows.setdefault(key, {"row": line["row"]})
        row |= line_cells(line, measures_of(outcome))
    shown = pd.DataFrame(list(rows.values())).fillna("")
    headings = ["row", *map(short, measures_of(outcome))]
    places = {name: number for number, name in enumerate(headings)}
    order = sorted(
        shown.columns,
        key=lambda c: (
            "published" in c,
            c == "status",
            c == "seeds",
            c == EXAM,
            places.get(c.removesuffix(", published"), 0),
        ),
    )
    return shown[order]


def verdicts(outcome: Outcome) -> pd.DataFrame:
    """Each claim, and what became of it."""
    lines = []
    for claim in outcome.table.claims:
        gain, verdict = judge_claim(outcome, claim)
        mean = round(gain.mean, 1) + 0.0 if gain else math.nan  # never -0.0
        interval = f"{gain.low:.1f} to {gain.high:.1f}" if gain else ""
        lines.append((" > ".join(claim), mean, interval, verdict))
    columns = ["claim", "gain in mIoU", "95% interval", "verdict"]
    return pd.DataFrame(lines, columns=columns)


def grids(outcome: Outcome) -> list[pd.DataFrame]:
    """The figures, and the verdicts if there are any."""
    return [grid for grid in (cells(outcome), verdicts(outcome)) if len(grid)]


def lines_of(frame: pd.DataFrame) -> list[list[str]]:
    """A grid's headings, and then its rows."""
    lines = [frame.columns, *frame.astype(object).fillna("").to_numpy()]
    return [[str(cell) for cell in line] for line in lines]


def as_markdown(outcome: Outcome) -> str:
    def escape(cell: object) -> str:
        return re.sub(
            r"[\\`*_\[\]<>|$&#@~^]", r"\\\g<0>", " ".join(str(cell).split())
        )

    def grid(frame: pd.DataFrame) -> str:
        head, *rows = lines_of(frame)
        rule = ["-" * 9, *["---:"] * (len(head) - 1)]
        lines = [map(escape, head), rule, *(map(escape, row) for row in rows)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    parts = [*map(escape, notes(outcome)), *map(grid, grids(outcome))]
    return "\n\n".join(parts) + "\n"


def as_latex(outcome: Outcome) -> str:
    title, *rest = notes(outcome)
    scores, *others = map(lines_of, grids(outcome))
    first_blind = len(scores) - 1 - len(outcome.blind)
    tabulars = [latex.tabular(scores, [first_blind])]
    return latex.table(title, [*tabulars, *map(latex.tabular, others)], rest)


def as_csv(outcome: Outcome) -> str:
    frame = figures(outcome).round(3)
    said = caveat(outcome)
    if outcome.split == "val":  # its columns do not say so
        said = f"Scored on val. {said}"
    frame["note"] = [
        " ".join([said, outcome.failures.get(row, "")]).strip()
        * (source != "published")
        for row, source in zip(frame["row"], frame["source"])
    ]
    for column in ("row", "note"):
        frame[column] = frame[column].map(as_text)
    return frame.to_csv(index=False, lineterminator="\n")


def save(outcome: Outcome, stem: Path) -> None:
    """Write `stem` with the endings json, csv, md and tex."""
    write_json(Path(f"{stem}.json"), outcome.model_dump(mode="json"))
    write_text(Path(f"{stem}.csv"), "\ufeff" + as_csv(outcome))
    write_text(Path(f"{stem}.md"), as_markdown(outcome))
    write_text(Path(f"{stem}.tex"), as_latex(outcome))


MARKERS = {
    "ours": {"color": PREDICTION, "symbol": "circle"},
    "published": {"color": MUTED, "symbol": "diamond"},
    "blind": {"color": PALETTE[1], "symbol": "square"},
    UNTRAINED: {"color": FRAME, "symbol": "x"},
}


def table_plot(outcome: Outcome) -> go.Figure:
    """The table's first score for each row: ours, published and blind."""
    frame, measures = figures(outcome), outcome.table.measures
    measure = next((m for m in measures if m.startswith("R@")), measures[0])
    if EXAM in frame:  # in front, since a long name is cut short
        exams = frame.groupby("row")[EXAM].transform("first")
        frame["row"] = (exams.astype("string") + ": ").fillna("") + frame[
            "row"
        ]
    names = list(dict.fromkeys(frame["row"]))
    said = filter(None, [cross_validation(outcome), *outcome.departures])
    label = "<br>".join([measure, *(text(line, 60) for line in said)])
    height = 130 + 36 * len(names) + 20 * label.count("<br>")
    figure = new_figure(label, height=height)
    differs = ", other setup" * ("not comparable" in caveat(outcome))
    sources = frame["source"].mask(frame["status"] == UNTRAINED, UNTRAINED)
    for source, marker in MARKERS.items():
        some = frame[sources == source]
        if source == UNTRAINED and some.empty:
            continue
        figure.add_scatter(
            x=some[measure].to_numpy(float),
            y=[names.index(name) for name in some["row"]],
            error_x={"array": some[f"{measure} sd"].to_numpy(float)},
            name=source + differs * (source == "published"),
            mode="markers",
            marker=marker | {"size": 11},
        )
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [text(n, 22) for n in names],
    }
    figure.update_xaxes(rangemode="tozero")
    return figure.update_yaxes(
        range=[len(names) - 0.5, -0.5], showgrid=True, **ticks
    )
