import pytest

from tsl_nb.data.checks import check_features, check_splits, videos_of
from tsl_nb.data.datasets import open_dataset
from tsl_nb.data.survey import survey


@pytest.fixture(scope="session")
def checked():
    """A function that gives a data set after all of its checks."""

    def check(*arguments, **settings):
        data = check_splits(open_dataset(*arguments, **settings))
        check_features(data, survey(data.store, list(videos_of(data))))
        return data

    return check


@pytest.fixture(scope="session")
def faults(checked):
    """A function that gives a data set's warnings and errors as text."""

    def find(*arguments, **settings):
        findings = checked(*arguments, **settings).findings
        return "\n".join(findings.lines("warning", "error"))

    return find
