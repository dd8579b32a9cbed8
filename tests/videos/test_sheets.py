import zipfile

import pytest

from tsl_nb.base.errors import InputError
from tsl_nb.videos.label_files import LabelFile
from tsl_nb.videos.sheets import Sheet

TEXT = 'video\tsentence\tglance\tnote\r\na\tZoë’s café\t1\t"5 €\nor so"\r\n'


@pytest.mark.parametrize(
    ("saved_as", "written_as"),
    [("cp1252", "utf-8-sig"), ("utf-8", "utf-8-sig"), ("utf-16", "utf-16")],
)
def test_excels_text_and_line_endings_survive(tmp_path, saved_as, written_as):
    path = tmp_path / "train.csv"
    path.write_bytes(TEXT.encode(saved_as))
    sheet = Sheet(path)
    sheet.insert(sheet.end, {0: "b", 1: "Łódź 走", 2: "2"})
    added = TEXT + "b\tŁódź 走\t2\t\r\n"
    assert sheet.encode() == added.encode(written_as)


@pytest.mark.parametrize("name", ["train.xlsx", "train.csv"])
def test_a_workbook_is_refused_under_any_name(tmp_path, name):
    with zipfile.ZipFile(path := tmp_path / name, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"{name}: is a workbook"):
        LabelFile(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "cause"), [("a.XLSX", "is a workbook"), ("a.json", "ends in")]
)
def test_no_csv_is_made_under_a_misleading_name(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        LabelFile(tmp_path / name)
    assert not list(tmp_path.iterdir())
