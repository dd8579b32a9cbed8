import pytest

from tsl_nb.tables.outcome import Exam, Outcome
from tsl_nb.tables.table import Row, Table
from tsl_nb.tables.verdicts import judge_claim, student


def pretend(**rows):
    scores = {k: [{"mIoU": v} for v in values] for k, values in rows.items()}
    table = Table(name="t", rows=[Row(name=name) for name in rows])
    return Outcome(table=table, scores=scores)


def test_a_gain_is_judged_against_the_pooled_spread():
    # s = √2 with three degrees of freedom, so the bar is 3.18 √2.
    outcome = pretend(a=[30, 32], b=[34, 36], c=[40, 42])
    bar = pytest.approx(4.5, abs=0.01)
    assert judge_claim(outcome, ("b", "a")) == (4, bar, "within noise")
    assert judge_claim(outcome, ("c", "a"))[2] == "holds"
    assert judge_claim(outcome, ("b", "c"))[2] == "reversed"


def test_one_seed_or_none_decides_nothing():
    outcome = pretend(a=[30], b=[90])
    assert judge_claim(outcome, ("b", "a"))[2] == "needs more seeds"
    assert judge_claim(outcome, ("c", "a"))[2] == "not run"


@pytest.mark.parametrize("other", [Exam("val", "x"), Exam("test", "y")])
def test_a_row_on_other_sentences_is_neither_compared_nor_pooled(other):
    outcome = pretend(a=[30, 32], b=[50, 52], c=[10, 90])
    outcome.exams = dict.fromkeys("ab", Exam("test", "x")) | {"c": other}
    assert judge_claim(outcome, ("c", "a"))[2] == "not comparable"
    alone = pretend(a=[30, 32], b=[50, 52])
    assert judge_claim(outcome, ("b", "a")) == judge_claim(alone, ("b", "a"))


def test_a_run_is_not_compared_with_itself():
    outcome = pretend(a=[30, 32], b=[30, 32])
    outcome.same = [["a", "b"]]
    assert judge_claim(outcome, ("b", "a"))[2] == "the same run"


def test_students_t_past_the_end_of_its_list():
    assert student(12) == pytest.approx(2.179, abs=0.01)
    assert student(60) == pytest.approx(2.000, abs=0.01)
