import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, posix

from tsl_nb.base.errors import InputError
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.files import read_text
from tsl_nb.videos import label_files
from tsl_nb.videos.label_files import LabelFile

HEAD = "My labels\nNotes;Glance;Video;Sentence\n"
DOOR = '"two\nlines";1,5;a.mp4;a door\n'
CAT = ' "Zoë’s";0:03,5; a.mp4 ;a cat\n'
EDITED = HEAD + DOOR + ";;;\n" + CAT


@pytest.fixture
def path(tmp_path):
    return tmp_path / "train.csv"


def holding(path, text):
    path.write_text(text, "utf-8")
    return LabelFile(path)


def said(labels):
    return [(r.sentence, r.frame) for r in labels.read()]


def test_sentences_that_a_spreadsheet_would_run_come_back_as_typed(path):
    labels = LabelFile(path)
    sentences = ['Zoë says "hi", twice', "=SUM(A1)", "'=quoted", "1/2"]
    for sentence in sentences:
        labels.add("007.mp4", sentence, 2.5, 30)
    assert [r.sentence for r in LabelFile(path).read()] == sentences
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert "007.mp4,'=SUM(A1),2.50,30.00\n" in read_text(path)
    labels.undo()
    assert len(labels.read()) == 3


@settings(max_examples=25)
@given(
    st.text("a1,;\t|\"'=\n é走\u2028\x00\ufeff", max_size=8).map("{}z".format),
    st.sampled_from(",;\t|"),
)
def test_any_sentence_is_added_and_corrected_exactly(
    tmp_path_factory, sentence, separator
):
    path = tmp_path_factory.mktemp("any") / "train.csv"
    labels = holding(path, "sentence,video,glance\n".replace(",", separator))
    first = labels.add("a.mp4", "first", 1, 9).new
    second = labels.add("a.mp4", sentence, 2, 9).new
    labels.correct(first, sentence)
    labels.move(second, 3, 9)
    tidy = " ".join(sentence.split())
    assert said(labels) == [(tidy, 1), (tidy, 3)]


def test_a_new_row_takes_the_style_of_the_file(path):
    labels = holding(path, HEAD + DOOR)
    labels.add("b.mp4", "a cat; a dog", 12.25, 30)
    assert read_text(path) == HEAD + DOOR + ';12,25;b.mp4;"a cat; a dog"\n'
    labels.undo()
    labels.delete(labels.labels()[0])
    assert read_text(path) == HEAD


def test_a_change_touches_one_cell_and_undo_restores_it(path):
    labels = holding(path, EDITED)
    door, cat = labels.labels()
    cat = labels.correct(cat, "=a lynx").new
    labels.move(cat, 99, 30)
    labels.delete(door)
    lynx = ' "Zoë’s";30,00; a.mp4 ;\'=a lynx\n'
    assert read_text(path) == HEAD + ";;;\n" + lynx
    for _ in range(3):
        labels.undo()
    assert read_text(path) == EDITED
    with pytest.raises(InputError, match="nothing to undo"):
        labels.undo()


def test_a_repeated_header_and_a_missing_last_newline(path):
    text = "video,sentence,glance\na,one,1\nvideo,sentence,glance\na,two,2"
    labels = holding(path, text)
    labels.add("video", "sentence", 3, 9)
    labels.delete(labels.labels()[1])
    assert read_text(path) == text.replace("a,two,2", "video,sentence,3.00\n")


def test_a_label_is_found_after_sorting_and_new_notes(path):
    labels = holding(path, EDITED)
    door, _ = labels.labels()
    other = "video,sentence,glance,x\na.mp4,a cat,3.5,\na.mp4,a door,1.5,new\n"
    path.write_text(other)
    labels.correct(door, "a gate")
    assert read_text(path) == other.replace("door", "gate")


def test_twins_are_told_apart_by_their_notes(path):
    head, first, second = "video,text,glance,by\n", "a,x,1,Al\n", "a,x,1,Bo\n"
    labels = holding(path, head + first + second)
    als, _ = labels.labels()
    path.write_text(head + second + first)
    labels.delete(als)
    assert read_text(path) == head + second
    with pytest.raises(InputError, match="changed elsewhere"):
        labels.delete(als)
    assert read_text(path) == head + second


def test_undo_leaves_a_label_that_changed_elsewhere_and_goes_on(path):
    labels = LabelFile(path)
    labels.add("a.mp4", "one", 1, 9)
    two = labels.add("a.mp4", "two", 2, 9).new
    LabelFile(path).correct(two, "three")
    with pytest.raises(InputError, match="changed elsewhere"):
        labels.undo()
    labels.undo()
    assert said(labels) == [("three", 2)]


def test_undo_does_not_take_away_someones_note(path):
    labels = holding(path, HEAD)
    labels.add("a.mp4", "a door", 1.5, 9)
    path.write_text(HEAD + DOOR)
    with pytest.raises(InputError, match="gained notes"):
        labels.undo()
    assert read_text(path) == HEAD + DOOR


def test_a_deleted_row_returns_to_rearranged_columns(path):
    labels = holding(path, HEAD + DOOR)
    labels.delete(labels.labels()[0])
    path.write_text(head := "Video,Sentence,Notes,Glance\n")
    labels.undo()
    assert read_text(path) == head + 'a.mp4,a door,"two\nlines","1,5"\n'


def test_a_frame_stays_within_its_rows_span(path):
    text = "video,sentence,start,end,glance\na,x,1,3,2\na,no frame,1,3,\n"
    labels = holding(path, text)
    (label,) = labels.labels()
    with pytest.raises(InputError, match="from 1 to 3 s"):
        labels.move(label, 5, 9)
    assert read_text(path) == text


def test_a_new_row_gets_a_qid_of_its_own(path):
    labels = holding(path, "qid,video,text,glance\n1,a,x,1\n2,a,y,2\n")
    labels.add("a", "z", 3, 9)
    assert [r.qid for r in read_annotations(path)] == ["1", "2", "3"]
    assert labels.undo().old.sentence == "z"


def test_adding_again_adds_nothing(path):
    labels = LabelFile(path)
    assert labels.add("a.mp4", "x", 1.234, 9).old is None
    assert labels.add("a.mp4", "x", 1.234, 9).old
    assert said(labels) == [("x", 1.23)]


@pytest.mark.parametrize(
    ("text", "video", "sentence", "cause"),
    [
        ('video,glance,text\na,1,"open\n', "a", 'closed"', "quotation"),
        ("video,text\n", "a", "x", "no glance column"),
        ("video,text,glance,duration\na,x,2,60\n", "a", "x", "60 s earlier"),
        ("", "a", "x", "header"),
        ("video,text,glance\n", " spaced", "x", "would not read back"),
        ("video,text,glance\n", "a", "x \ud83d", "would not read back"),
        ("video,text,glance\n", "a", "...", "no words"),
    ],
)
def test_what_would_not_read_back_is_not_written(
    path, text, video, sentence, cause
):
    labels = LabelFile(path)
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        labels.add(video, sentence, 1, 9)
    assert path.read_text() == text


def test_an_edit_made_during_a_save_is_kept(path, monkeypatch):
    labels = holding(path, HEAD)
    trial = labels.trial

    def interrupted(data):
        path.write_text(HEAD + DOOR)
        return trial(data)

    monkeypatch.setattr(labels, "trial", interrupted)
    with pytest.raises(InputError, match="being written elsewhere"):
        labels.add("a.mp4", "x", 1, 9)
    assert read_text(path) == HEAD + DOOR


def test_a_write_that_does_not_arrive_is_not_called_saved(path, monkeypatch):
    labels = LabelFile(path)
    elsewhere = path.with_name("elsewhere")
    monkeypatch.setattr(label_files, "atomic", lambda _: elsewhere.open("wb"))
    with pytest.raises(InputError, match="written over"):
        labels.add("a.mp4", "x", 1, 9)


def test_two_writers_lose_nothing(path):
    def write(name):
        labels = LabelFile(path)
        for time in range(5):
            labels.add(name, "x", time, 9)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "ab"))
    assert len(LabelFile(path).read()) == 10


@posix
def test_a_private_file_behind_a_link_stays_so(path):
    holding(real := path.with_name("real.csv"), EDITED)
    real.chmod(0o600)
    path.symlink_to(real)
    labels = LabelFile(path)
    labels.delete(labels.add("a.mp4", "x", 1, 9).new)
    labels.undo()
    assert path.is_symlink() and len(LabelFile(real).read()) == 3
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_stored_label_file_can_be_added_to(path):
    (ROOT / "tests/stored/format-1/labelled/train.csv").copy(path)
    before = path.read_bytes()
    LabelFile(path).add("new.mp4", "x", 1, 9)
    assert path.read_bytes() == before + b"new.mp4,x,1.00,9.00\n"
