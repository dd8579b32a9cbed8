"""Text is read as it was saved, and a file is written whole or not at all."""

import os
import stat
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import posix

from tsl_nb import InputError
from tsl_nb.base.errors import needs
from tsl_nb.data.files import (
    atomic,
    parse_json,
    read_json,
    read_json_lines,
    read_text,
    write_json,
    write_text,
)

WESTERN = ["", "é", "café", "São João não", "NÃO", "5 € £ ½ °", "a dog’s"]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_missing_extra_says_how_to_get_it():
    with pytest.raises(InputError, match=r"needs absent\. Install it with"):
        needs("absent")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
)
@pytest.mark.parametrize("above", ["", "charset=utf-8\n", "a,b\n" * 2000])
def test_one_accent_is_read_as_saved(tmp_path, encoding, above):
    for word in WESTERN:
        (tmp_path / "a.csv").write_text(above + word, encoding, newline="\r\n")
        assert read_text(tmp_path / "a.csv") == above + word


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")))
def test_unicode_of_any_script_is_read_as_saved(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(f"قطة 猫{text}".encode(encoding))
        assert read_text(path) == f"قطة 猫{text}"


def test_what_is_not_text_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: No such file"):
        read_text(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_bytes(b"video\n\x81\x8d")
    with pytest.raises(InputError, match=r"a\.csv: is not text in UTF-8"):
        read_text(tmp_path / "a.csv")


@pytest.mark.parametrize("read", [read_json, read_json_lines])
def test_json_must_be_utf8(tmp_path, read):
    (tmp_path / "old.json").write_text('\n"café"', "cp1252")
    with pytest.raises(InputError, match=r"old\.json, line 2: not UTF-8"):
        list(read(tmp_path / "old.json"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_json_lines_come_one_at_a_time_and_name_a_fault(tmp_path, end):
    (tmp_path / "a.jsonl").write_text('{"qid": 1}\n\n{"qid": }\n', newline=end)
    lines = read_json_lines(tmp_path / "a.jsonl")
    assert next(lines)[1] == {"qid": 1}
    with pytest.raises(InputError, match="l, line 3, column 9: not JSON"):
        next(lines)


def test_a_repeated_key_is_refused():
    with pytest.raises(InputError, match="'v1' appears twice"):
        parse_json('{"v1": 1, "v1": 2}', Path("train.json"))


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path):
    write_json(tmp_path / "scores.json", {"mIoU": 40})
    with (
        pytest.raises(OSError, match=r"scores\.json"),
        atomic(tmp_path / "scores.json") as file,
    ):
        file.write(b'{"mIo')
        raise OSError(28, "No space left on device")
    assert read_json(tmp_path / "scores.json") == {"mIoU": 40}
    assert not list(tmp_path.glob("*.part"))


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(OSError, match=r"absent.a\.txt'"):
        write_text(tmp_path / "absent/a.txt", "")


@posix
@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o400], ids=oct)
def test_a_rewrite_and_its_draft_keep_the_mode(tmp_path, wanted):
    path, plain = tmp_path / "labels.csv", tmp_path / "plain"
    write_text(path, "old")
    plain.touch()
    assert mode(path) == mode(plain)
    path.chmod(wanted)
    with atomic(path) as file:
        assert [mode(p) for p in tmp_path.glob("*.part")] == [wanted]
        file.write(b"new")
    assert (mode(path), path.read_text()) == (wanted, "new")


@posix
def test_a_rewrite_goes_through_a_link(tmp_path):
    link, real = tmp_path / "link.csv", tmp_path / "real.csv"
    link.symlink_to(real.name)
    write_text(link, "old")
    real.chmod(0o600)
    write_text(link, "new")
    assert link.is_symlink()
    assert (mode(real), real.read_text()) == (0o600, "new")


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "hello")
        assert reader.read() == "hello"


@pytest.mark.parametrize(("refusals", "text"), [(2, "new"), (3, "old")])
def test_a_write_outwaits_a_reader_on_windows(
    tmp_path, monkeypatch, refusals, text
):
    write_text(path := tmp_path / "history.json", "old")
    replace, left = Path.replace, iter(range(refusals))

    def busy(draft, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied", str(draft))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", busy)
    monkeypatch.setattr("tsl_nb.data.files.PAUSES", (0, 0))
    with nullcontext() if text == "new" else pytest.raises(PermissionError):
        write_text(path, "new")
    assert [p.read_text() for p in tmp_path.iterdir()] == [text]
