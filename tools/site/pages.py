"""An executed notebook as a page of Markdown.

Prose stays as it is. Exported code and checks are each marked as such, and imports
and code that is exported hidden are folded away. Outputs need no network: a figure
becomes its data, which one local copy of plotly draws.
"""

import html
import json
import re
from typing import Any

from tools.site.executing import Cell
from tools.site.prose import for_the_site

PLOT = "application/vnd.plotly.v1+json"
DEFINITION = re.compile("^(def|class) ", re.MULTILINE)


def raw(markup: str) -> str:
    """HTML that Markdown leaves alone."""
    return f"````````{{=html}}\n{markup}\n````````"


def folded(title: str, block: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{block}\n\n</details>"


def alternative_text(figure: dict[str, Any], following: str) -> str:
    """Words for a reader who cannot see the figure.

    They come from its axes and series, and from the `following` paragraph, which
    by the book's custom reads the plot.
    """
    layout, traces = figure["layout"], figure["data"]
    axes = [layout.get(axis, {}) for axis in ("xaxis", "yaxis")]
    x, y = (axis.get("title", {}).get("text") for axis in axes)
    kind = {"heatmap": "Heatmap", "bar": "Bar chart"}.get(
        traces[0]["type"], "Plot"
    )
    names = [t["name"] for t in traces if "name" in t] or axes[1].get(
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
        script = (
            f'<script type="application/json" class="figure">{figure}</script>'
        )
        return raw(
            f'<div class="plot" role="img" aria-label="{label}">{script}</div>'
        )
    text = {kind: "".join(value) for kind, value in data.items()}
    if "text/markdown" in text:
        return for_the_site(text["text/markdown"])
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
    if kind != "trial" or cell.get("outputs"):
        return block
    if re.match("(from|import) ", code) and not DEFINITION.search(code):
        return folded("Imports", block)
    hidden = source.startswith("#| export")
    return folded("Library code", block) if hidden else block


def is_check(cell: Cell) -> bool:
    """Whether a cell tests something, and is no part of the library."""
    is_trial = cell["cell_type"] == "code" and not cell["source"].startswith(
        "#| export"
    )
    return is_trial and bool(
        re.search(r"\bassert(?!_\w+\b(?!\())|raises\(", cell["source"])
    )


def heading(cells: list[Cell]) -> re.Match[str]:
    """A notebook's title, and the question under it."""
    found = re.match(r"# (.+)\n*(?:> (.+)\n*)?", cells[0]["source"])
    assert found, "a notebook begins with its title"
    return found


def assets(text: str, depth: int) -> str:
    """What a page needs of the files that lie `depth` folders above it."""
    up = "../" * depth
    scripts = ["plotly", "site"] if 'class="plot"' in text else ["site"]
    return raw(
        f"<style>@font-face {{font-family: Maths; src: url({up}maths.ttf)}}</style>"
        + "".join(f'<script defer src="{up}{s}.js"></script>' for s in scripts)
    )


def page(cells: list[Cell], depth: int = 1) -> str:
    """An executed notebook, as Markdown for Quarto."""
    top = heading(cells)
    parts = [
        f"---\n{json.dumps({'title': top[1], 'subtitle': top[2] or ''})}\n---",
        for_the_site(top.string[top.end() :]),
    ]
    for cell, after in zip(cells[1:], [*cells[2:], None]):
        if cell["cell_type"] == "markdown":
            parts.append(for_the_site(cell["source"]))
        elif not cell["source"].startswith("#| hide"):
            prose = (
                after["source"]
                if after and after["cell_type"] == "markdown"
                else ""
            )
            parts += [
                show_code(cell),
                *(show_output(o, prose) for o in cell["outputs"]),
            ]
    text = re.sub(  # folds that follow one another under one title become one
        r"(?s)(<details><summary>.*?</summary>).*?</details>(\n\n\1.*?</details>)*",
        lambda run: run[0].replace(f"</details>\n\n{run[1]}", ""),
        "\n\n".join(filter(None, parts)),
    )
    return f"{text}\n\n{assets(text, depth)}\n"
