import json
import os
import re
import shutil
import subprocess

import pytest

from tsl_nb import compare
from tsl_nb.tables import latex
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import find_table
from tsl_nb.tables.showing import as_latex

NASTY = '[*] \\input{x} 5% & $a_1^2$ #~ <|> --"`\n\n\x00 Zoë, τ ą 中文 😀'


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        (r"\def{a_1}%", r"\textbackslash{}def\{a\_1\}\%"),
        ("-1.2 to 2D-3 --seed", "$-$1.2 to 2D-3 -{}-seed"),
        ("Zoe\u0308\n\nβ", r"Zoë $\beta$"),
        ("a中", r"a\ifdefined\Umathchar{}中\else(U+4E2D)\fi{}"),
    ],
)
def test_text_stays_text(text, escaped):
    assert latex.escape(text) == escaped


@pytest.fixture
def outcome():
    table = find_table("apgn-1")
    seeds = [dict.fromkeys([*table.measures, "mIoU"], v) for v in (10, 12)]
    return Outcome(
        table=table.model_copy(update={"title": NASTY}),
        scores={row.name: seeds for row in table.trained},
        blind={NASTY: seeds[0]},
        failures={"other": NASTY * 100},
    )


def test_a_rule_parts_the_blind_baselines_from_the_rows(outcome):
    text = as_latex(outcome)
    assert "\\midrule\n{[}{*}]" in text and r"11.0 $\pm$ 1.4" in text
    assert r"\toprule" in text and r"\hline" not in text


@pytest.mark.slow
def test_a_table_and_a_comparison_compile(outcome, tmp_path):
    def run(*command):
        home = {"TEXMFVAR": str(tmp_path)}  # for the fonts that it makes
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )

    if (
        not shutil.which("pdflatex")
        or run("kpsewhich", "booktabs.sty").returncode
    ):
        pytest.skip("needs pdflatex and booktabs")
    line = {
        "vid": "v",
        "query": "a",
        "duration": 9,
        "relevant_windows": [[0, 5]],
    }
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps(line | {"pred_relevant_windows": [[0, 4]]}))
    found = compare(path, path, annotations=path, names=[NASTY, "*"])
    every = "".join(map(chr, [*range(0x400), *range(0x2000, 0x2300)]))
    body = [r"\listoftables", as_latex(outcome), found.latex()]
    # The second time, it also reads the captions back.
    for packages, more in [("booktabs", every), ("booktabs,graphicx", "")]:
        parts = [
            rf"\documentclass{{article}}\usepackage{{{packages}}}",
            r"\begin{document}",
            *body,
            *map(latex.escape, more),
            r"\end{document}",
        ]
        (tmp_path / "paper.tex").write_text("\n".join(parts), "utf-8")
        done = run("pdflatex", "-halt-on-error", "-no-shell-escape", "paper")
        assert done.returncode == 0, done.stdout[-1500:]
        log = (tmp_path / "paper.log").read_bytes()
        assert b"Missing character" not in log
        # Only graphicx can make a table of eleven columns fit.
        is_wide = re.search(rb"Overfull .hbox \(\d{3}", log) is not None
        assert is_wide == (packages == "booktabs")
