"""The site's search index.

Quarto indexes whole sections, and a name that many chapters use then finds them
all before the page that defines it. An exact match of a heading outranks anything
else, so each setting, command and equation gets an entry of its own, headed by its
name. They are read from the tables of three guides.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from posixpath import normpath

from tsl_nb.data.files import read_json, write_json

type Entry = dict[str, str]

LOOK_UP = ("guides/settings", "guides/reference")
EQUATIONS = "guides/equations"
NAMED_ROW = re.compile(r"^\| (`((?:tsl )?[\w.]+)[^`]*`)(.*)$", re.MULTILINE)


def plain(markdown: str) -> str:
    """The words of a table's row. The search box would take `<` for markup."""
    return " ".join(re.sub(r"\]\(.*?\)|[`|\[*<>]", " ", markdown).split())


def entry(page: str, href: str, title: str, section: str, text: str) -> Entry:
    """Its id begins with the page that it was read from, as Quarto's do."""
    return {
        "objectID": f"{page}.html#{title} {section}",
        "href": href,
        "title": title,
        "section": section,
        "text": text,
    }


def with_names(page: str, title: str, text: str) -> tuple[str, list[Entry]]:
    """A page with an anchor on each row that defines a name, and their entries."""
    anchors, entries = set(), []

    def anchored(row: re.Match[str]) -> str:
        code, name, rest = row.groups()
        if (anchor := "name-" + re.sub(r"\W", "-", name)) in anchors:
            return row[0]
        anchors.add(anchor)
        href = f"{page}.html#{anchor}"
        for heading in dict.fromkeys([name, name.removeprefix("tsl ")]):
            entries.append(entry(page, href, title, heading, plain(row[0])))
        return f"| [{code}]{{#{anchor}}}{rest}"

    return NAMED_ROW.sub(anchored, text), entries


def equations(text: str) -> Iterator[Entry]:
    """An entry for each row of the map of equations, which leads to its code."""
    for section in text.split("\n## ")[1:]:
        paper = section.partition("\n")[0]
        rows = re.findall(
            r"^\| (\d+) \|(.*?)\|.*?\]\((.*?)\)", section, re.MULTILINE
        )
        for number, what, link in rows:
            spelt = f"{paper} equation {number}, {paper} eq {number}"
            # A text of fewer words ranks higher, and "eq 1" also matches "eq 13".
            # With all equally long, they come in order.
            one_word = plain(what).replace(" ", "\N{NO-BREAK SPACE}")
            yield entry(
                EQUATIONS,
                normpath(f"guides/{link}"),
                f"{paper} Eq. {number}",
                f"Eq. {number}",
                f"{spelt}: {one_word}",
            )


def indexed(page: str, title: str, text: str) -> tuple[str, list[Entry]]:
    """A page's Markdown, and the entries that we add for it."""
    if page in LOOK_UP:
        return with_names(page, title, text)
    return text, list(equations(text)) if page == EQUATIONS else []


def update(index: Path, pages: Collection[str], entries: list[Entry]) -> None:
    """Replace what an index holds about some pages."""
    others = [
        old
        for old in (read_json(index) if index.exists() else [])
        if old["objectID"].partition(".html")[0] not in pages
    ]
    # The box puts a link with no anchor above its page's better matches.
    for each in entries:
        each["href"] += "#title-block-header" * ("#" not in each["href"])
    write_json(index, entries + others)
