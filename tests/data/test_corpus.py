from dataclasses import replace

import numpy as np

from tsl_nb.data.corpus import Corpus
from tsl_nb.data.labels import Record, keep_label
from tsl_nb.data.windows import Windowing
from tsl_nb.data.words import Vocabulary

CORPUS = Corpus(np.zeros((1, 6, 1)), {"v": 0}, Vocabulary(["door"]))
TWICE = Record(0, "v.mp4", "a door", 30.0, ((0, 5), (10, 30)), frame=15.0)


def lessons(label, corpus=CORPUS):
    return corpus.lessons(keep_label([TWICE], label, 0))


def test_examples_have_only_their_kind_of_label():
    by_span, by_frame, weak = map(lessons, ["span", "frame", "video"])
    assert by_span.span.tolist() == [[0, 1], [2, 6]] and by_span.frame is None
    assert by_frame.frame.tolist() == [3] and by_frame.span is None
    assert weak.span is None and weak.frame is None


def test_a_label_goes_to_each_window_that_holds_it():
    cut = replace(CORPUS, windowing=Windowing(12))  # from 0, 6, 12 and 18 s
    found = lessons("frame", cut)
    assert found.video.tolist() == [1, 2]
    assert found.frame.tolist() == [4.5, 1.5]
