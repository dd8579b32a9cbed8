"""Every task is marked fairly, and every lab's experiments show what it says.

The cells run in this process. `test_grading` covers the way through a kernel.
"""

import re
from functools import cache

import numpy as np
import pytest
from book import other_solutions
from support import ROOT

from tsl_nb.book.checks import NotYet
from tsl_nb.book.labs import read_notebook, student_version
from tsl_nb.book.submissions import read_cells

LABS = {path.stem: path for path in sorted(ROOT.glob("nbs/_labs/*.ipynb"))}
CELLS = {lab: read_cells(path) for lab, path in LABS.items()}
NAMED = {cell.name: cell for cells in CELLS.values() for cell in cells}
TASKS = {c.name: lab for lab in LABS for c in CELLS[lab] if c.is_answer}

# Typical mistakes in each task, as changes to the lab's own solution.
MISTAKES = {
    "precision_and_coverage": [(".clip(min=0)", ""), ("[..., ", "[:, ")],
    "video_recall": [("> threshold", ">= threshold"), (".any(", ".sum(")],
    "soft_nms": [("scores[taken] = -1", ""), ("= scores * ", "*= ")],
    "guess": [("np.median", "np.mean"), ("other.split()", "other")],
    "window_mask": [("-back <=", "-back <"), ("step = ", "step = -1 * ")],
    "remember": [("1)).flip(1))", "1)))"), ("torch.zeros_like(", "(")],
    "best_words": [
        ("~real[:, None], -torch.inf", "~real[:, None], 0"),
        ("min(keep, scores.shape[-1])", "keep"),
        ("real[:, None]", "real"),
        ("softmax(dim=-1)", "softmax(dim=-1).detach()"),
    ],
    "clip_to_clip": [
        ("dim=1", "dim=2"),
        (".mT", ""),
        (
            "weights @ scores.softmax(dim=1).mT",
            "scores.softmax(dim=1).mT @ weights",
        ),
    ],
    "soft_foreground": [
        (".clamp(min=0)", ""),
        ("(clips)", "(clips) - 0.5"),
        ("span[:, :1]", "span[:, 0]"),
    ],
    "best_run": [("offset=1", "offset=0"), ("(end[best])", "(end[best]) - 1")],
    "generalised_loss": [(".clamp(min=0)", ""), ("/ hull", "/ hull.detach()")],
    "centredness": [
        (".sqrt()", ""),
        (".clamp(min=0)", ""),
        ("span[:, :1]", "span[:, 0]"),
    ],
    "others_literal": [
        (".masked_fill(itself, 0)", ""),
        ("p @ theta_1", "p @ theta_1.T"),
        ("@ theta_2", "@ theta_2.T"),
    ],
    "max_of_others": [
        ("torch.where(m == first, second, first)", "first.expand_as(m)"),
        (
            "torch.where(m == first, second, first)",
            "(m - 1e9 * torch.eye(len(m))[..., None]).amax(dim=1)",
        ),
    ],
    "fast_layer": [
        ("(theta_1 - theta_2)", "theta_1"),
        ("hear(p @ theta_2)", "hear(p) @ theta_2"),
        ("theta_2)", "theta_2.T)"),
        ("hear(p @ theta_2)", "hear(p @ theta_2).detach()"),
    ],
    "neighbours_only": [
        (">= least", "> least"),
        ("-torch.inf", "0"),
        (".relu()", ""),
    ],
    "ward_cost": [
        ("(apart @ apart)", "np.linalg.norm(apart)"),
        ("len(", "np.size("),
    ],
    "grow": [
        ("nodes = list(row)", "nodes = []"),
        ("clips[start:end], ", "clips[end - 1 : end], "),
    ],
    "prune": [(".mean()", ".max()"), (">= bar", "> bar")],
    "best_offer": [(" if nodes else 0", ""), (".max()", ".mean()")],
    "tent": [(" + 0.5", ""), ("dim=1, keepdim=True", "")],
    "holder_loss": [
        ("log_softmax(dim=1)", "softmax(dim=1).log()"),
        ("-torch.inf", "0"),
        ("logsumexp(dim=1)", "logsumexp(dim=(0, 1))[None]"),
    ],
    "fair_loss": [
        ("- power", "+ power"),
        ("logsumexp(dim=1)", "logsumexp(dim=(0, 1))[None]"),
        (
            "scores.log_softmax(dim=1) - power * lengths.log()",
            "(scores - power * lengths.log()).log_softmax(dim=1)",
        ),
    ],
    "paired_gain": [("ddof=1", ""), (" / len(gains) ** 0.5", "")],
}


@cache
def opening(lab):
    """The names after a lab's first cell."""
    exec(CELLS[lab][0].source, names := {})
    return names


def run_check(task, answer, hidden=True):
    """Check one answer, with no other task of the lab solved."""
    names = dict(opening(TASKS[task]))
    if callable(answer):
        names[task] = answer
    else:
        exec(answer, names)
    cases = NAMED[f"check_{task}"].source
    exec(cases if hidden else cases.split("# BEGIN HIDDEN")[0], names)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("task", TASKS)
def test_two_solutions_by_different_methods_pass(task):
    run_check(task, NAMED[task].source)
    run_check(task, getattr(other_solutions, task))


@pytest.mark.parametrize("task", TASKS)
def test_a_student_sees_a_mistakes_input_aim_and_hint(task):
    assert len(MISTAKES[task]) >= 2
    for old, new in MISTAKES[task]:
        head, body = NAMED[task].source.split("# BEGIN SOLUTION")
        assert old in body
        with pytest.raises(
            Exception, match=r"(?s)\w+\(.+\)\nExpected .+\nHint: ."
        ):
            run_check(task, head + body.replace(old, new), hidden=False)


@pytest.mark.parametrize("lab", LABS)
def test_a_lab_has_ten_points_and_gives_none_away(lab):
    checks = [cell for cell in CELLS[lab] if cell.is_check]
    assert sum(cell.marks["points"] for cell in checks) == 10
    for cell in checks:
        assert cell.heading.endswith(f": {cell.marks['points']} points")
    for cell in student_version(LABS[lab]).cells:
        if (
            task := cell.metadata.get("nbgrader", {}).get("grade_id")
        ) in TASKS:
            with pytest.raises(NotYet, match="write your code"):
                run_check(task, cell.source)


@pytest.mark.parametrize("lab", LABS)
def test_the_chapters_and_sections_that_a_lab_names_exist(lab):
    text = read_notebook(LABS[lab]).cells[0].source
    chapters = re.findall(r"`(nbs/\S+)`(?: \((.+?)\))?", text)
    assert chapters
    for name, sections in chapters:
        whole = "\n".join(c.source for c in read_notebook(ROOT / name).cells)
        headings = re.findall(r"^#{2,} (.+)", whole, re.MULTILINE)
        assert set(re.findall(r'"(.+?)"', sections)) <= set(headings)


def after(lab):
    """The names after all of a lab's cells."""
    names = dict(opening(lab))
    for cell in CELLS[lab][1:]:
        exec(cell.source, names)
    return names


def peaks_inside(curve):
    return max(curve) > max(curve[0], curve[-1]) + 5


@pytest.mark.slow
def test_lab_1_fools_the_benchmark():
    lab = after("lab1_scores")
    assert lab["fixed"]["coverage"][-1] == pytest.approx(1)
    recalls = lab["recalls"]
    assert recalls["soft NMS"]["R@5"] > recalls["five best"]["R@5"] + 20
    assert lab["blind"]["rigged"] > lab["blind"]["all of shapes"] + 20


@pytest.mark.slow
def test_lab_2_has_a_best_reach_and_needs_two_words():
    lab = after("lab2_encoders")
    assert peaks_inside(lab["by_reach"]["both ways"])
    assert peaks_inside(lab["by_gate"])
    assert lab["noisy"].span.diff().mean() == pytest.approx(7, abs=0.5)
    assert lab["by_keep"]["keep 4"] > lab["by_keep"]["keep 1"] + 10


@pytest.mark.slow
def test_lab_3_trains_a_head():
    assert min(after("lab3_proposals")["scores"].values()) > 60


@pytest.mark.slow
def test_lab_4_gains_only_from_near_neighbours():
    lab = after("lab4_graph")
    *same, near = lab["found"].values()
    assert lab["difference"] < 1e-3
    assert np.ptp(same) < 2
    assert near > max(same) + 10


@pytest.mark.slow
def test_lab_5_lifts_the_sum_by_pruning():
    lab = after("lab5_tree")
    assert (np.diff(lab["by_tau"]["best on offer"]) <= 0).all()
    assert max(lab["by_tau"]["sum"]) > lab["by_tau"]["sum"][0] + 30


@pytest.mark.slow
def test_lab_6_collapses_at_both_ends():
    lab = after("lab6_one_frame")
    assert (np.diff(lab["right"]) < 0).all()
    for curve in lab["log"].values():
        assert curve[-1] < curve[0] / 2
    long, _, fair, short = lab["by_power"]["answers' length"]
    assert long > 3 * fair > 6 * short
    assert peaks_inside(lab["by_power"]["mIoU"])
