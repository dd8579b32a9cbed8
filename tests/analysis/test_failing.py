import json
from pathlib import Path

import pytest
from support import edit_json, tsl

from tsl_nb import InputError, failures
from tsl_nb.analysis.groupings import quarters
from tsl_nb.data.labels import Record
from tsl_nb.data.shapes import shapes_records
from tsl_nb.runs.mistakes import mistakes


@pytest.mark.parametrize(
    ("truth", "answer", "kind"),
    [
        ([(10, 20)], [(11, 21)], "right"),
        ([(10, 20)], [(10, 30)], "too long"),  # an IoU of just 0.5
        ([(10, 20)], [(9, 14)], "too short"),
        ([(10, 20)], [(14, 24)], "wrong place"),
        ([(10, 20)], [(18, 60)], "wrong place"),
        ([(10, 20)], [(40, 50), (10, 20)], "wrong place"),
        ([(10, 20)], [(20, 10)], "wrong place"),
        ([(10, 20), (40, 50)], [(42, 44)], "too short"),
        ([(10, 20)], [], "no answer"),
        ([(0, 0)], [(0, 5)], "bad label"),
    ],
)
def test_each_kind_of_error(truth, answer, kind):
    assert mistakes([Record(0, "v", "a", 60, tuple(truth))], [answer]) == [
        kind
    ]


@pytest.mark.parametrize(
    ("seconds", "sizes"),
    [
        (
            range(1, 9),
            {"1 to 2 s": 2, "3 to 4 s": 2, "5 to 6 s": 2, "7 to 8 s": 2},
        ),
        ([150] * 20 + [120, 148], {"120 to 148 s": 2, "150 s": 20}),
        ([30, 30, 0], {"30 s": 2, "not known": 1}),
    ],
)
def test_quarters_keep_equal_lengths_together(seconds, sizes):
    found = quarters(list(seconds))
    assert {name: mask.sum() for name, mask in found.items()} == sizes


def test_a_file_is_broken_down(write):
    cases = {  # the truth, and the answer
        "right": ([[0, 10]], [[0, 10]]),
        "near": ([[25, 35]], [[36, 46]]),
        "far": ([[50, 60]], [[0, 10]]),
        "long": ([[56, 58]], [[50, 60]]),
        "twice": ([[0, 10], [50, 60]], []),
    }
    rows = [[("v", s, pair[n]) for s, pair in cases.items()] for n in (0, 1)]
    truth = write("truth.jsonl", rows[0], "relevant_windows")
    command = "failures", write("a.jsonl", rows[1]), "--annotations", truth
    found = json.loads(tsl(*command, "--json"))
    assert found["overall"]["errors"] == {
        "right": 20, "wrong place": 40, "too long": 20, "too short": 0, "no answer": 20
    }  # fmt: skip
    assert found["overall"]["interval"] is None  # of one video
    means = {
        way: {name: group["scores"]["mIoU"] for name, group in groups.items()}
        for way, groups in found["by"].items()
    }
    assert means == {
        "moment length": {"2 s": 20, "10 s": 25},
        "moment place": {
            "first third": 100, "middle third": 0, "last third": 10, "in several thirds": 0
        },
        "video length": {"60 s": 24},
    }  # fmt: skip
    assert [c["sentence"] for c in found["worst"]["wrong place"]] == [
        "far",
        "near",
    ]
    text = tsl(*command, "--worst", 1)
    assert "v: true 50.0 to 60.0 s; answer 0.0 to 10.0 s" in text
    assert "near" not in text and "mAP" in text and "give --dataset" in text


def test_a_runs_groups_add_up_to_its_scores(trained):
    run, _ = trained
    found, stored = failures(run), run.metrics["test"]
    assert found.overall.interval == run.metrics["interval"]["mIoU"]
    assert found.overall.errors["right"] == stored["R@1,IoU=0.5"]
    assert len(found.by) == 4
    for groups in found.by.values():
        total = sum(g.sentences * g.scores["mIoU"] for g in groups.values())
        assert total / 16 == pytest.approx(stored["mIoU"])


def test_unknown_words_are_those_that_training_lacks(project):
    def forget_lamps(entries):
        for entry in entries.values():
            entry["sentences"] = [
                s.replace("lamp", "x") for s in entry["sentences"]
            ]

    edit_json(Path("data/train.json"), forget_lamps)
    lamps = Path("data/test.json").read_text().count("lamp")
    found = failures("run/predictions.jsonl", dataset="data")
    assert found.unknown_words == {"lamp": lamps}
    assert found.by["unknown words"]["one"].sentences == lamps
    # With no training sentences to go by, the run's own words count.
    edit_json(Path("run/words.json"), lambda words: words.remove("opens"))
    found = failures("run", annotations="data/test.json")
    assert found.unknown_words == {"opens": 16}


def test_a_page_with_no_videos_says_how_to_give_them(project):
    tsl("failures", "run", "--html", "a.html")
    page = Path("a.html").read_text("utf-8")
    assert "--videos FOLDER" in page and "<img" not in page
    assert "someone opens the" in page and str(Path.cwd()) not in page


def test_generated_videos_are_drawn_again(write, tmp_path):
    record = shapes_records("test-0")[0]
    path = write("a.jsonl", [(record.video, record.sentence, [[0, 0.1]])])
    found = failures(path, dataset="shapes", worst=1)
    found.save_html(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count("<img") == 8 + 4  # and a sentence with no answer
    assert "generated videos" in page and "kind of sentence" in found.by


def test_what_is_refused(project):
    project("run2", seed=1)
    with pytest.raises(InputError, match="names several"):
        failures("run*")
    for more, said in [
        ("--html a.txt", "end in"),
        ("--videos x", "add --html"),
    ]:
        with pytest.raises(SystemExit, match=said):
            tsl("failures", "run", *more.split())
    Path("run/metrics.json").unlink()
    with pytest.raises(InputError, match="has not finished"):
        failures("run")
