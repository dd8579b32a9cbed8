"""The one writer of LaTeX: grids of text as a booktabs table.

The result needs no package but booktabs, and compiles under pdfLaTeX whatever
the cells hold. Names come from users, so nothing in them is read as a command.
"""

import re
import unicodedata
from collections.abc import Sequence

type Grid = Sequence[Sequence[str]]  # the headings, and then the rows

# Unicode's order, and LaTeX's names. Other capitals look like Latin ones.
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi "
    "- pi rho varsigma sigma tau upsilon phi chi psi omega"
)
MATHS = (
    {chr(n): f"\\{name}" for n, name in enumerate(GREEK.split(), ord("α"))}
    | {"ο": "o", "Δ": r"\Delta", "Σ": r"\Sigma", "Ω": r"\Omega"}
    | {"<": "<", ">": ">", "|": "|", "−": "-", "±": r"\pm", "×": r"\times"}
    | {"≤": r"\le", "≥": r"\ge", "→": r"\to"}
)
COMMANDS = (
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"${command}$" for c, command in MATHS.items()}
    | {"\\": r"\textbackslash{}", "`": r"\textasciigrave{}", '"': "''"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After the \\ that ends a row, these would be its options.
    | {"[": "{[}", "*": "{*}"}
)
# What pdfLaTeX sets as it stands, with no choice of font encoding.
PLAIN = r" -~¡-ª¬®-º¼-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİ-ķĹ-ľŁ-ňŌ-ťŨ-űŴ-žȘ-ț–—‘’“”…€"
OTHER = re.compile(f"[^{PLAIN}{''.join(MATHS)}]+")
SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
ESCAPES = str.maketrans(COMMANDS)


def in_any_engine(text: re.Match[str]) -> str:
    """Another script: as it is for XeLaTeX and LuaLaTeX, as numbers for pdfLaTeX."""
    numbers = " ".join(f"U+{ord(c):04X}" for c in text[0])
    return rf"\ifdefined\Umathchar{{}}{text[0]}\else({numbers})\fi{{}}"


def escape(text: str) -> str:
    """Text that LaTeX prints as it is written, on one line."""
    spaced = (
        " " if unicodedata.category(c) in ("Cc", "Cs") else c
        for c in unicodedata.normalize("NFC", text)
    )
    text = " ".join("".join(spaced).split())
    text = re.sub(r"(?<![^\s(])-(?=\d)", "−", text).translate(ESCAPES)
    return OTHER.sub(in_any_engine, re.sub("-(?=-)", "-{}", text))


def heading(text: str) -> str:
    """A heading such as "mIoU, published" takes two lines, to save width."""
    lines = [escape(line) for line in text.split(", ")]
    stacked = r"\shortstack[r]{" + r"\\".join(lines) + "}"
    return stacked if len(lines) > 1 else lines[0]


def tabular(grid: Grid, rules: Sequence[int] = ()) -> str:
    """A grid, with a rule above each of the rows that `rules` numbers from 0."""
    head, *rows = grid
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}",
        r"\toprule",
        " & ".join(map(heading, head)) + r" \\",
    ]
    for number, row in enumerate(rows):
        lines += [r"\midrule"] * (number == 0 or number in rules)
        lines.append(" & ".join(map(escape, row)) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def table(caption: str, tabulars: Sequence[str], notes: Sequence[str]) -> str:
    """A float that holds some `tabular`s, with the notes in small type below."""
    body = [f"{SHRINK}{{%\n{each}}}" for each in tabulars]
    body += [r"\raggedright\footnotesize " + escape(" ".join(notes))]
    return "\n".join([
        r"% Needs \usepackage{booktabs}. With graphicx, it shrinks to fit the line.",
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        r"\providecommand{\resizebox}[3]{#3}",
        rf"\caption{{{escape(caption)}}}",
        r"\smallskip",
        "\n\\par\\medskip\n".join(body),
        r"\end{table}" + "\n",
    ])  # fmt: skip
