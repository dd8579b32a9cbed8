"""The map of equations and the list of departures, read out of the chapters.

They cannot go stale: if a function is renamed or loses its check, the build fails.
"""

import re
from pathlib import Path

from tools.site.executing import notebooks, read_cells
from tools.site.pages import heading, is_check


def chapter_link(path: Path) -> tuple[str, str]:
    """A chapter's title, and its address from a guide."""
    return heading(read_cells(path))[1], f"../{path.parent.name}/{path.name}"


def code_and_check(folder: Path, name: str, used_as: str = "") -> str:
    """Two cells of a table: links to a definition, and to the first check that uses it."""
    defines = re.compile(rf"^#\| export(.*\n)+?(def|class) {name}\b")
    for path in notebooks(folder):
        cells = read_cells(path)
        for at, cell in enumerate(cells):
            if defines.match(cell["source"]):
                title, link = chapter_link(path)
                for later in filter(is_check, cells[at:]):
                    if re.search(rf"\b{used_as or name}\b", later["source"]):
                        code, check = (
                            f"{link}#cell-{c['id']}" for c in (cell, later)
                        )
                        return f"[`{name}`]({code}) | [{title}]({check})"
    raise LookupError(f"no chapter both defines and checks {name}")


def departures(folder: Path) -> str:
    """Every callout of the chapters, under links to where it stands."""
    parts = []
    for path in notebooks(folder):
        prose = "\n".join(
            c["source"]
            for c in read_cells(path)
            if c["cell_type"] == "markdown"
        )
        found = re.findall(
            r"^::: \{\.callout-note\}\n## (.+?)\n(.+?)\n:::",
            prose,
            re.M | re.S,
        )
        if found:
            parts.append("## [{}]({})".format(*chapter_link(path)))
        for title, text in found:
            text = re.sub(r"\]\((?=\d\d_)", f"](../{path.parent.name}/", text)
            parts.append(f"**{title}.** {text}")
    return "\n\n".join(parts)
