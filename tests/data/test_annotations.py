"""Every format gives the same records, and a fault is named."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsl_nb import InputError
from tsl_nb.data.annotations import read_annotations

SAID = {"sentences": [" A door\nopens"]}
LINE = {"vid": "007", "query": "A door opens", "duration": 40}
FRAMES = {"timestamps": [[300, 600]], **SAID}
TALL = {"007.avi": {"duration": 1200, **FRAMES}}


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    save("Charades_v1_test.csv", "id,scene,length\n007,Hall,40\n")
    return save


@pytest.mark.parametrize(
    ("name", "content", "fps"),
    [
        (
            "a.json",
            {"007": {"duration": 40, "timestamps": [[10, 20]], **SAID}},
            None,
        ),
        (
            "b.json",
            {"007.avi": {"fps": 30, "num_frames": 1200, **FRAMES}},
            None,
        ),
        ("c.txt", "007 10.0 20.0##A door opens\n", None),
        ("below/d.txt", "007 10 20##12.5##A door opens\n", None),
        ("e.jsonl", LINE | {"relevant_windows": [[10, 20]]}, None),
        ("tall.json", TALL, 30),
    ],
)
def test_one_label_in_every_format(saved, name, content, fps):
    (r,) = read_annotations(saved(name, content), fps)
    assert (r.qid, r.key, r.sentence) == (0, "007", "A door opens")
    assert (r.duration, *r.spans[0]) == pytest.approx((40, 10, 20))
    assert r.frame == (12.5 if name.endswith("d.txt") else None)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tall.json", TALL, "like frame numbers"),
        (
            "f.json",
            {"v": {"timestamps": [[1, 2], [3, 4]], **SAID}},
            "one item for each of its 1 sentences",
        ),
        ("g.txt", "\nv 1 x##A door opens", "line 2: 'x' is not a number"),
        ("h.jsonl", LINE | {"query": " "}, "line 1: the sentence is empty"),
        ("i.txt", "007 300.5 600##Hi\n" * 2, "far past the video's end"),
        ("j.txt", "007\tHi\t1\t2", "line 1: .* or a table whose header"),
    ],
)
def test_a_fault_is_named(saved, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_annotations(saved(name, content))


@pytest.mark.parametrize(
    ("name", "separator", "encoding"),
    [
        ("a.csv", ";", "cp1252"),
        ("a.csv", ",", "utf-8-sig"),
        ("a.txt", "\t", "utf-16"),
        ("a.txt", "\t", "cp1252"),
    ],
)
def test_text_as_excel_saves_it(saved, name, separator, encoding):
    text = "## May\nvideo|sentence|glance\ncafé|Zoë’s ## sign|1.5\n"
    (r,) = read_annotations(
        saved(name, text.replace("|", separator), encoding)
    )
    assert (r.video, r.sentence, r.frame) == ("café", "Zoë’s ## sign", 1.5)


def test_a_charades_line_is_never_a_header(saved):
    (r,) = read_annotations(
        saved("a.txt", "007 1 2##sees a book, video, text")
    )
    assert r.sentence == "sees a book, video, text"


def test_the_nearest_charades_table_counts_and_two_must_agree(saved):
    path = saved("below/a.txt", "007 1 2##A door opens")
    saved("below/Charades_v1_test.csv", "id,length\n007,30\n")
    assert read_annotations(path)[0].duration == 30
    saved("below/Charades_v1_test_old.csv", "id,length\n007,35\n")
    with pytest.raises(InputError, match=r"old\.csv, line 2: gives another"):
        read_annotations(path)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from(
        ["duration", "timestamps", "sentences", "glance", "num_frames", "fps"]
    ),
    JSON,
)
def test_any_json_gives_sound_records_or_names_its_file(
    tmp_path_factory, key, value
):
    entry = {
        "timestamps": [[1, 2.5]],
        "sentences": ["a door"],
        "fps": 2,
        key: value,
    }
    path = tmp_path_factory.mktemp("json") / "odd.json"
    path.write_text(json.dumps({"v": entry}))
    try:
        records = read_annotations(path)
    except InputError as error:
        assert "odd.json" in str(error)
    else:
        assert all(np.isfinite(r.spans).all() and r.sentence for r in records)
