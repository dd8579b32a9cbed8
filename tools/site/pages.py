"""An executed notebook as a page of Markdown.

Prose stays as it is. Exported code and checks are each marked as such, with the
imports folded away. Outputs need no network: a figure becomes its data, which one
local copy of plotly draws.
"""

import html
import json
import re
from typing import Any

from tools.site.executing import Cell

PLOT = "application/vnd.plotly.v1+json"


def raw(markup: str) -> str:
    """HTML that Markdown leaves alone."""
    return f"````````{{=html}}\n{markup}\n````````"


def alternative_text(figure: dict[str, Any], following: str) -> str:
    """Words for a reader who cannot see the figure.

    They come from its axes and series, and from the `following` paragraph, which
    by the book's custom reads the plot.
    """
    layout, traces = figure["layout"], figure["data"]
    x, y = (layout[a].get("title", {}).get("text") for a in ("xaxis", "yaxis"))
    kind = {"heatmap": "Heatmap", "bar": "Bar chart"}.get(
        traces[0]["type"], "Plot"
    )
    names = [t["name"] for t in traces if "name" in t] or layout["yaxis"].get(
        "ticktext", []
    )
    said = f"{kind} of {y} against {x}" if y else f"{kind} along {x}"
    said += f": {'; '.join(names[:8])}." if names else "."
    reading = (
        ""
        if following.startswith(("#", ":::"))
        else following.partition("\n\n")[0]
    )
    plain = re.sub(r"<br>|\]\(.*?\)|[`*$\[\\]", " ", f"{said} {reading}")
    return " ".join(html.unescape(plain).split())


def show_output(output: dict[str, Any], following: str) -> str:
    """One output of a cell, as Markdown."""
    data = output.get("data", {"text/plain": output.get("text", "")})
    if PLOT in data:
        label = html.escape(alternative_text(data[PLOT], following))
        figure = json.dumps(data[PLOT]).replace("<", "\\u003c")
        script = f'<script type="application/json">{figure}</script>'
        return raw(
            f'<div class="plot" role="img" aria-label="{label}">{script}</div>'
        )
    text = {kind: "".join(value) for kind, value in data.items()}
    if "text/markdown" in text:
        return text["text/markdown"]
    for kind in (kind for kind in text if kind.startswith("image/")):
        label = html.escape(output["metadata"][kind]["alt"])
        return raw(
            f'<img src="data:{kind};base64,{text[kind]}" alt="{label}">'
        )
    if "text/html" in text:
        return raw(f'<div class="shown">{text["text/html"]}</div>')
    plain = re.sub(r"\x1b\[[\d;]*m", "", text.get("text/plain", "")).rstrip()
    return (
        raw(f'<pre class="printed">{html.escape(plain)}</pre>')
        if plain
        else ""
    )


def show_code(cell: Cell) -> str:
    """A code cell, marked by what it is for. Its id is an anchor for links."""
    source = cell["source"]
    code = re.sub(r"^#\|.*\n?", "", source, flags=re.MULTILINE).strip()
    if not code or source.startswith("#| echo: false"):
        return ""
    kind = (
        "library"
        if source.startswith("#| exports")
        else "check"
        if is_check(cell)
        else "trial"
    )
    block = (
        f"::: {{#cell-{cell['id']} .{kind}}}\n````python\n{code}\n````\n:::"
    )
    if (
        kind == "trial"
        and re.match("(from|import) ", code)
        and not cell.get("outputs")
    ):
        return f"<details><summary>Imports</summary>\n\n{block}\n\n</details>"
    return block


def is_check(cell: Cell) -> bool:
    """Whether a cell tests something, and is no part of the library."""
    is_trial = cell["cell_type"] == "code" and not cell["source"].startswith(
        "#| export"
    )
    return is_trial and bool(
        re.search(r"\bassert(?!_\w+\b(?!\())|raises\(", cell["source"])
    )


def page(cells: list[Cell], order: int) -> str:
    """An executed notebook, as Markdown for Quarto."""
    heading = re.match(r"# (.+)\n+(?:> (.+)\n*)?", cells[0]["source"])
    assert heading, "a notebook begins with its title"
    about = {"title": heading[1], "subtitle": heading[2] or "", "order": order}
    parts = [
        f"---\n{json.dumps(about)}\n---",
        cells[0]["source"][heading.end() :],
    ]
    for cell, after in zip(cells[1:], [*cells[2:], None]):
        if cell["cell_type"] == "markdown":
            parts.append(cell["source"])
        else:
            prose = (
                after["source"]
                if after and after["cell_type"] == "markdown"
                else ""
            )
            parts += [
                show_code(cell),
                *(show_output(o, prose) for o in cell["outputs"]),
            ]
    text = "\n\n".join(filter(None, parts)).replace(
        "</details>\n\n<details><summary>Imports</summary>", ""
    )
    text = re.sub(
        r"\]\(\.\./\.\./_labs/(\w+)\.ipynb\)",
        r'](../labs/\1.ipynb){download="\1.ipynb"}',
        text,
    )
    return (
        re.sub(
            r"\]\((?!\.\./labs/)(?:nbs/)?([\w./-]+)\.ipynb", r"](\1.md", text
        )
        + "\n"
    )
