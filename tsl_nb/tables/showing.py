import re
import statistics
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from tsl_nb.base.style import MUTED, PALETTE, PREDICTION, new_figure, text
from tsl_nb.data.files import write_json, write_text
from tsl_nb.data.spreadsheets import as_text
from tsl_nb.tables.outcome import Outcome, judge_claim
from tsl_nb.tables.table import WEIGHTS

HARMLESS = {"device", "processes", "seed"}


def caveat(outcome: Outcome) -> str:
    """What a reader must know before comparing."""
    table, said = outcome.table, []
    changed = {
        k: v
        for k, v in outcome.given.items()
        if k not in HARMLESS
        and v != (table.settings | {"size": "paper"}).get(k)
    }
    if changed:
        listed = ", ".join(
            f"{name} {value}" for name, value in changed.items()
        )
        said.append(f"Ours ran with {listed}.")
        if any(row.published for row in table.rows):
            said.append(
                "That is not the published setup: the figures are not comparable."
            )
    if outcome.generated:
        said.append("Our scores are on generated videos.")
    return " ".join([*said, table.note]).strip()


def figures(outcome: Outcome) -> pd.DataFrame:
    """A line for each row and source, with a mean and a spread for each measure."""
    table, lines = outcome.table, list[dict[str, Any]]()
    measures = [*dict.fromkeys([*table.measures, "mIoU"])]
    for row in table.rows:
        if row.settings is not None:
            seeds = len(outcome.scores.get(row.name, []))
            line: dict[str, Any] = {
                "row": row.name,
                "source": "ours" if seeds else "failed",
                "seeds": seeds,
            }
            for measure in measures:
                if values := outcome.values(row.name, measure):
                    line[measure] = statistics.mean(values)
                if len(values) > 1:
                    line[f"{measure} sd"] = statistics.stdev(values)
            lines.append(line)
        if row.published:
            lines.append(
                {"row": row.name, "source": "published"} | row.published
            )
    lines += [
        {"row": k, "source": "blind"} | v for k, v in outcome.blind.items()
    ]
    columns = [name for m in measures for name in (m, f"{m} sd")]
    frame = pd.DataFrame(lines, columns=["row", "source", "seeds", *columns])
    return frame.astype({"seeds": "Int64"})


def cells(outcome: Outcome) -> pd.DataFrame:
    """The figures as text, with the published ones beside ours."""
    table: dict[str, dict[str, str]] = {}
    frame = figures(outcome)
    for line in frame.to_dict("records"):
        row, printed = (
            table.setdefault(line["row"], {}),
            line["source"] == "published",
        )
        for measure in frame.columns[3::2]:
            name, value = measure.replace(",IoU=", " "), line[measure]
            places = 2 if printed or measure == WEIGHTS else 1
            if pd.notna(value):
                spread = line[f"{measure} sd"]
                row[name + ", published" * printed] = f"{value:.{places}f}" + (
                    f" ± {spread:.{places}f}" if pd.notna(spread) else ""
                )
        if line["source"] in ("ours", "failed"):
            row["seeds"] = str(line["seeds"] or "failed")
    shown = pd.DataFrame(list(table.values()), index=list(table)).fillna("")
    order = sorted(
        shown.columns, key=lambda c: ("published" in c, c == "seeds")
    )
    return shown[order].rename_axis("row").reset_index()


def verdicts(outcome: Outcome) -> pd.DataFrame:
    """Each claim, and what became of it."""
    lines = [
        (f"{claim.better} > {claim.worse}", *judge_claim(outcome, claim))
        for claim in outcome.table.claims
    ]
    return pd.DataFrame(
        lines, columns=["claim", "gain in mIoU", "noise", "verdict"]
    ).round(1)


def notes(outcome: Outcome) -> list[str]:
    """The lines that go with the table."""
    table = outcome.table
    lines = [
        f"{table.name}: {table.title}".rstrip(": "),
        f"Ours are means ± standard deviations over seeds, on {outcome.split}.",
        caveat(outcome),
    ]
    for cause in dict.fromkeys(outcome.failures.values()):
        rows = [row for row, why in outcome.failures.items() if why == cause]
        lines.append(f"Failed: {'; '.join(rows)}: {cause}")
    return [line for line in lines if line]


def as_markdown(outcome: Outcome) -> str:
    def escape(cell: object) -> str:
        return re.sub(
            r"[\\`*_\[\]<>|$&#@~^]", r"\\\g<0>", " ".join(str(cell).split())
        )

    def grid(frame: pd.DataFrame) -> str:
        head, *rows = [
            frame.columns,
            *frame.astype(object).fillna("").to_numpy(),
        ]
        rule = ["-" * 9, *["---:"] * (len(head) - 1)]
        lines = [map(escape, head), rule, *(map(escape, row) for row in rows)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    frames = [
        frame for frame in (cells(outcome), verdicts(outcome)) if len(frame)
    ]
    return (
        "\n\n".join([*map(escape, notes(outcome)), *map(grid, frames)]) + "\n"
    )


LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "\n": " ",
    "±": r"$\pm$", "α": r"$\alpha$", "τ": r"$\tau$",
}  # fmt: skip


def as_latex(outcome: Outcome) -> str:
    frame, escape = cells(outcome), str.maketrans(LATEX)
    head, *rows = (
        " & ".join(cell.translate(escape) for cell in row) + r" \\"
        for row in [frame.columns, *frame.to_numpy()]
    )
    title, *rest = notes(outcome)
    return "\n".join([
        r"\begin{table}",
        rf"\caption{{{' '.join([title + '.', *rest]).translate(escape)}}}",
        rf"\begin{{tabular}}{{l{'r' * (frame.shape[1] - 1)}}}",
        *(head, r"\hline", *rows),
        r"\end{tabular}",
        r"\end{table}" + "\n",
    ])  # fmt: skip


def as_csv(outcome: Outcome) -> str:
    frame = figures(outcome).round(3)
    frame["note"] = [
        " ".join([caveat(outcome), outcome.failures.get(row, "")]).strip()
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
}


def table_plot(outcome: Outcome) -> go.Figure:
    """The table's first score for each row: ours, published and blind."""
    frame, measures = figures(outcome), outcome.table.measures
    measure = next((m for m in measures if m.startswith("R@")), measures[0])
    names = list(dict.fromkeys(frame["row"]))
    figure = new_figure(measure, height=130 + 36 * len(names))
    differs = ", other setup" * ("not comparable" in caveat(outcome))
    for source, marker in MARKERS.items():
        some = frame[frame["source"] == source]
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
