import numpy as np
import pytest

from tsl_nb.tables.gains import student
from tsl_nb.tables.outcome import Exam, Outcome
from tsl_nb.tables.table import Row, Table
from tsl_nb.tables.verdicts import judge_claim, paired_gain


def pretend(**rows):
    scores = {k: [{"mIoU": v} for v in values] for k, values in rows.items()}
    table = Table(name="t", rows=[Row(name=name) for name in rows])
    return Outcome(table=table, scores=scores)


def test_a_file_with_no_gains_is_judged_by_the_pooled_spread():
    # s = √2 with three degrees of freedom, so the bar is 3.18 √2.
    outcome = pretend(a=[30, 32], b=[34, 36], c=[40, 42])
    gain, verdict = judge_claim(outcome, ("b", "a"))
    assert (gain.mean, gain.covers, verdict) == (4, "seeds", "within noise")
    assert gain.high == pytest.approx(8.5, abs=0.01)
    assert judge_claim(outcome, ("c", "a"))[1] == "holds"
    assert judge_claim(outcome, ("b", "c"))[1] == "reversed"


def test_one_seed_or_none_decides_nothing():
    outcome = pretend(a=[30], b=[90])
    assert judge_claim(outcome, ("b", "a"))[1] == "needs more seeds"
    assert judge_claim(outcome, ("c", "a"))[1] == "not run"


@pytest.mark.parametrize("other", [Exam("val", "x"), Exam("test", "y")])
def test_a_row_on_other_sentences_is_neither_compared_nor_pooled(other):
    outcome = pretend(a=[30, 32], b=[50, 52], c=[10, 90])
    outcome.exams = dict.fromkeys("ab", Exam("test", "x")) | {"c": other}
    assert judge_claim(outcome, ("c", "a"))[1] == "not comparable"
    alone = pretend(a=[30, 32], b=[50, 52])
    assert judge_claim(outcome, ("b", "a")) == judge_claim(alone, ("b", "a"))


def test_a_run_is_not_compared_with_itself():
    outcome = pretend(a=[30, 32], b=[30, 32])
    outcome.same = [["a", "b"]]
    assert judge_claim(outcome, ("b", "a"))[1] == "the same run"


def test_students_t_past_the_end_of_its_list():
    assert student(12) == pytest.approx(2.179, abs=0.01)
    assert student(60) == pytest.approx(2.000, abs=0.01)


def judged(outcome, difference, videos):
    """The claim b > a, given b's lead in IoU on each sentence."""
    marks = np.tile(np.array(difference)[:, None], 7)
    outcome.gains = [paired_gain(outcome, ("b", "a"), marks, list(videos))]
    return judge_claim(outcome, ("b", "a"))


LEAD = np.repeat([0.11, -0.09] * 10, 40)  # one point, on average


def test_whole_videos_are_drawn_again():
    outcome = pretend(a=[30], b=[31])
    gain, verdict = judged(outcome, LEAD, range(800))
    assert (gain.mean, gain.covers, verdict) == (1, "videos", "holds")
    assert gain.high - 1 == pytest.approx(1.96 * 10 / 800**0.5, rel=0.15)
    assert judged(outcome, -LEAD, range(800))[1] == "reversed"
    assert judged(outcome, LEAD, np.arange(800) // 40)[1] == "within noise"
    assert judged(outcome, LEAD, [0] * 800)[1] == "needs more videos"


def test_the_spread_between_seeds_widens_the_interval():
    alone, _ = judged(pretend(a=[30], b=[31]), LEAD, range(800))
    gain, verdict = judged(pretend(a=[29, 31], b=[30, 32]), LEAD, range(800))
    wide = np.hypot(alone.high - 1, 4.30 * 2**0.5)
    assert gain.high - 1 == pytest.approx(wide, abs=0.01)
    assert (gain.covers, verdict) == ("videos and seeds", "within noise")


@pytest.mark.parametrize(
    "baseline",
    [{"to_beat": dict.fromkeys("abc", 31)}, {"blind": {"x": {"mIoU": 31}}}],
)
def test_a_row_that_did_not_train_supports_no_verdict(baseline):
    rows = {"b": [50, 52], "c": [70, 72]}
    outcome = pretend(a=[1, 61], **rows).model_copy(update=baseline)
    assert outcome.did_not_train == ["a"]
    for claim in ("ab", "ba"):
        assert judge_claim(outcome, tuple(claim))[1] == "did not train"
    claim = "c", "b"
    assert judge_claim(outcome, claim) == judge_claim(pretend(**rows), claim)
