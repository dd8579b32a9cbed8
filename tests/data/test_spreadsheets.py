"""A table that a person typed is read rightly, or not at all."""

import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsl_nb import InputError
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.labels import Record
from tsl_nb.data.spreadsheets import (
    as_text,
    from_text,
    parse_time,
    read_spreadsheet,
)


@pytest.fixture
def read(tmp_path):
    def records(text):
        (path := tmp_path / "labels.csv").write_bytes(text.encode())
        return [replace(r, place="") for r in read_spreadsheet(path)]

    return records


def test_every_way_to_write_a_time():
    for text in (
        "72.5",
        "72,5",
        "72.5 s",
        "1:12.5",
        "00:01:12,500",
        "７２．５",
    ):
        assert parse_time(text, {"."}, "here") == 72.5
    for text in ("1,250.5", "1 250,5"):
        assert parse_time(text, {"."}, "here") == 1250.5
    assert parse_time("1,250", {","}, "here") == 1.25


@pytest.mark.parametrize("text", ["1,250", "1:75", "-3", "soon", "nan"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(InputError, match=f"here: '{text}'"):
        parse_time(text, {"."}, "here")


@pytest.mark.parametrize(
    ("text", "guard"),
    [("=1+1", "'"), ("'@a", "'"), ("007", "'"), ("'tis", ""), ("2 cats", "")],
)
def test_text_stays_text(text, guard):
    assert as_text(text) == guard + text
    assert from_text(as_text(text)) == text


def test_a_messy_file_gives_the_records_of_a_clean_one(read):
    clean = read(
        "video,sentence,start,end,duration\n"
        '007,"Zoë waves, twice",12.5,65,90\n'
        "008,猫が跳ぶ,0,3,20\n"
    )
    messy = read(
        '\ufeff"Garden" videos, May;;;;\r\n;;;;\r\n'
        " Video ID ;Start (s);END TIME;Sentence;Notes;Duration\r\n"
        "007;12,5;1:05;Zoë waves, twice;blurry;00:01:30\r\n"
        "\r\n"
        "008;0;3;猫が跳ぶ;;20;\r\n;;;;\r\n"
    )
    assert messy == clean
    assert clean[0] == Record("", "007", "Zoë waves, twice", 90, ((12.5, 65),))


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        (
            "row 3: has more cells",
            "video,glance,sentence\n\na,3,Zoë waves, twice",
        ),
        (
            r"row 1: the unit of 'glance \(ms\)'",
            "video,sentence,glance (ms)\na,hi,9",
        ),
        ("row 2: give both", "video,sentence,start,end\na,hi,3,"),
        ("row 2: .* quotation mark", 'video,sentence,glance\na,"hi,3\nb,ho,4'),
        (
            "row 2, end: '1.250' could be",
            "video;sentence;start;end\na;hi;2,5;1.250",
        ),
        ("no header", "a,hi,3,4"),
    ],
)
def test_a_fault_names_its_row(read, cause, text):
    with pytest.raises(InputError, match=cause):
        read(text)


TEXT = st.text("aZé猫 ,;\t\"'=#\n<", max_size=12).map(lambda s: f"a{s}z")
TIME = st.integers(0, 500_000).map(lambda n: n / 100)


@given(
    rows=st.lists(st.tuples(TEXT, TIME), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    clock=st.booleans(),
    above=st.sampled_from(["", "\ufeff", "My labels\n\n", "sep=;\n"]),
)
def test_a_spreadsheet_reads_back_however_it_is_saved(
    tmp_path_factory, rows, separator, mark, clock, above
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(["Glance ", "VIDEO", " Sentence"])
    for sentence, t in rows:
        time = f"{int(t // 60)}:{t % 60:05.2f}" if clock else f"{t:.2f}"
        writer.writerows(
            [[time.replace(".", mark), "007", sentence], ["", "", ""]]
        )
    path = tmp_path_factory.mktemp("csv") / "labels.csv"
    path.write_bytes((above + text.getvalue()).encode())
    found = [(r.video, r.sentence, r.frame) for r in read_annotations(path)]
    assert found == [("007", " ".join(s.split()), t) for s, t in rows]
