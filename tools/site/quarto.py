"""Hands pages of Markdown to Quarto.

Quarto renders one page after another on one core. So we spell out the sidebar and
the links, after which no page depends on another, and any share of the pages can
be rendered alone: by one of several Quartos at once, or as a part of the site.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.files import read_text

FIGURE = re.compile(
    r'(?<=<script type="application/json" class="figure">)[^<]*'
)


def find_quarto() -> list[str]:
    """The command that runs Quarto: the variable QUARTO, or else `quarto`."""
    command = shlex.split(os.environ.get("QUARTO") or "quarto")
    if not shutil.which(command[0]):
        raise InputError(
            "the site needs Quarto. Get it from quarto.org/docs/get-started or from "
            "conda-forge, and put it on the PATH or name its command in QUARTO"
        )
    return command


def sidebar(contents: list[Any], titles: Mapping[str, str]) -> list[Any]:
    """A sidebar's `contents`, with a link in place of each page or pattern."""
    items: list[Any] = []
    for item in contents:
        if isinstance(item, str):
            if not (pages := matching(titles, item)):
                raise InputError(f"_quarto.yml: there is no notebook {item}")
            items += [{"text": titles[p], "href": f"{p}.html"} for p in pages]
        elif "contents" in item:
            items.append(
                item | {"contents": sidebar(item["contents"], titles)}
            )
        else:
            items.append(item)
    return items


def project(root: Path, titles: Mapping[str, str]) -> dict[str, Any]:
    """`_quarto.yml`, with its sidebar spelt out."""
    config = needs("yaml", "test").safe_load(read_text(root / "_quarto.yml"))
    bar = config["website"]["sidebar"]
    bar["contents"] = sidebar(bar["contents"], titles)
    return config


def render(
    folder: Path, config: dict[str, Any], pages: Mapping[str, str]
) -> Path:
    """Render pages in a folder that holds their pictures; give where they went.

    The data of figures are most of a page, and Quarto would parse them several
    times. They are taken out first, and put back afterwards.
    """
    for name, text in pages.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.md").write_text(FIGURE.sub("", text), "utf-8")
    own = config["project"] | {"render": [f"{name}.md" for name in pages]}
    (folder / "_quarto.yml").write_text(json.dumps(config | {"project": own}))
    run_quarto(folder)
    site = folder / str(own["output-dir"])
    for name, text in pages.items():
        path = site / f"{name}.html"
        first, *rest = FIGURE.split(path.read_text("utf-8"))
        pairs = zip(FIGURE.findall(text), rest, strict=True)
        path.write_text(first + "".join(map("".join, pairs)), "utf-8")
    return site


def run_quarto(folder: Path) -> None:
    """A warning, such as an equation that it cannot read, is a failure."""
    # Two Quartos must not share the cache in which they compile the theme.
    own_cache = {"XDG_CACHE_HOME": str(folder / ".cache")}
    done = subprocess.run(
        [*find_quarto(), "render"],
        cwd=folder,
        env=os.environ | own_cache,
        capture_output=True,
        text=True,
    )
    if done.returncode or "WARN" in done.stderr:
        said = [
            line
            for line in re.sub(r"\x1b\[\d+m", "", done.stderr).splitlines()
            if line.strip() and not re.search(r"\[ *\d+/\d+\]", line)
        ]
        raise InputError(f"Quarto: {' '.join(said)}")
