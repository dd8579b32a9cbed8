"""What a notebook's Markdown needs before it is a page's: links, pictures, equations."""

import html
import re

CODE = re.compile(r"(?ms)(^ *```.*?^ *```|`[^`\n]+`)")


def side_by_side(tex: str) -> list[str]:
    r"""The equations of a display, which `\qquad` or a comma and `\quad` keep apart."""
    parts = [""]
    for piece in re.split(r"(\\qquad\b|(?<=,)\s*\\quad\b)", tex):
        last = parts[-1]
        opened = re.findall(r"\{|\\left\b|\\begin\b", last)
        closed = re.findall(r"\}|\\right\b|\\end\b", last)
        if re.fullmatch(r"\s*\\q?quad", piece) and len(opened) == len(closed):
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def display(match: re.Match[str]) -> str:
    r"""A display as pieces that can wrap on a phone. MathML would drop a `\tag`."""
    tex = re.sub(r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}", match[1])
    pieces = (f"[$${part}$$]{{.equation}}" for part in side_by_side(tex))
    return f"[{' '.join(pieces)}]{{.equations}}"


def picture(match: re.Match[str]) -> str:
    """As in Jupyter, a picture's words are its alternative text, and no caption."""
    return f'![]({match[2]}){{fig-alt="{html.escape(match[1])}"}}'


def for_the_site(markdown: str) -> str:
    """Prose whose links lead to pages, and whose equations suit any width."""
    parts = CODE.split(markdown)
    parts[::2] = (re.sub(r"(?s)\$\$(.+?)\$\$", display, p) for p in parts[::2])
    text = re.sub(r"!\[([^]]+)\]\(([\w./-]+)\)(?!\{)", picture, "".join(parts))
    text = re.sub(
        r"\]\(\.\./\.\./_labs/(\w+)\.ipynb\)",
        r'](../labs/\1.ipynb){download="\1.ipynb"}',
        text,
    )
    return re.sub(
        r"\]\((?!\.\./labs/)(?:nbs/)?([\w./-]+)\.ipynb", r"](\1.html", text
    )
