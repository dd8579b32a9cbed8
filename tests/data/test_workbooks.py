"""An Excel workbook gives the records of the same table as text."""

import datetime as dt
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pytest

from tsl_nb import InputError
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.datasets import open_dataset

XMLNS = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{XMLNS}/spreadsheetml/2006/main"'
OFFICE = f"{XMLNS}/officeDocument/2006/relationships"
HEADER = ["Video", "Sentence", "Start", "End", "Duration"]
ROW = ["a", "a door opens", 1, 2, 30]


def clock(seconds):
    return dt.timedelta(seconds=seconds)


def cell_xml(value):
    match value:
        case "#N/A":
            return 't="e"><v>#N/A</v>'
        case str():
            return f't="inlineStr"><is><t>{escape(value)}</t></is>'
        case dt.timedelta():
            style = 3 if value > dt.timedelta(hours=1) else 1
            return f's="{style}"><v>{value / dt.timedelta(days=1)}</v>'
        case dt.date():
            return f's="2"><v>{(value - dt.date(1899, 12, 30)).days}</v>'
    return f"><v>{value}</v>"


def sheet_xml(rows, more):
    body = "".join(
        f'<row r="{number}">'
        + "".join(
            f'<c r="{column}{number}" {cell_xml(value)}</c>'
            for column, value in zip("ABCDEFG", row)
            if value is not None
        )
        + "</row>"
        for number, row in enumerate(rows, start=1)
    )
    return f"<worksheet {MAIN}><sheetData>{body}</sheetData>{more}</worksheet>"


def relations(kind, targets):
    each = "".join(
        f'<Relationship Id="{t}" Type="{OFFICE}/{kind}" Target="{t}.xml"/>'
        for t in targets
    )
    return f'<Relationships xmlns="{XMLNS}/package/2006/relationships">{each}</Relationships>'


@pytest.fixture
def book(tmp_path):
    """Write sheets as an .xlsx file. One named `old` is hidden."""

    def write(more="", edit=str, **sheets):
        names = "".join(
            f'<sheet name="{name}" sheetId="{number}" r:id="{name}" '
            f'state="{"hidden" if name == "old" else "visible"}"/>'
            for number, name in enumerate(sheets, start=1)
        )
        styles = "".join(f'<xf numFmtId="{n}"/>' for n in (0, 21, 14, 46))
        parts = {
            "_rels/.rels": relations("officeDocument", ["xl/workbook"]),
            "xl/_rels/workbook.xml.rels": relations("worksheet", sheets),
            "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{OFFICE}">'
            f"<sheets>{names}</sheets></workbook>",
            "xl/styles.xml": f"<styleSheet {MAIN}><cellXfs>{styles}</cellXfs></styleSheet>",
        } | {
            f"xl/{n}.xml": edit(sheet_xml(rows, more))
            for n, rows in sheets.items()
        }
        with zipfile.ZipFile(tmp_path / "train.xlsx", "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, text)
        return tmp_path / "train.xlsx"

    return write


def test_typed_cells_under_a_title_on_the_second_sheet(book):
    rows = [
        [7, "Zoë waves", 1.234, clock(72.5), clock(90_000)],
        [],
        ["007", 1984, "0:03", "12,5", 20],
        [None, "猫が跳ぶ", 0, clock(7)],
    ]
    path = book(
        '<mergeCells><mergeCell ref="B6:B7"/></mergeCells>',
        notes=[["Made in May"]],
        labels=[[None, "Garden"], [], *([None, *r] for r in [HEADER, *rows])],
        old=[HEADER, ROW],
        template=[HEADER],
    )
    records = read_annotations(path)
    assert [(r.video, r.sentence, *r.spans, r.duration) for r in records] == [
        ("7", "Zoë waves", (1.234, 72.5), 90_000),
        ("007", "1984", (3, 12.5), 20),
        ("007", "猫が跳ぶ", (0, 7), 20),
    ]
    assert records[1].place == f"{path}, sheet labels, row 6"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (
            ["a", "hi", dt.date(2026, 5, 12), 20],
            "start: .* date or time 2026-05-12",
        ),
        ([clock(5), "hi", 1, 2], "video: .* date or time"),
        ([7312345678901234567, "hi", 1, 2], "video: .* only 15 digits"),
        (["a", "#N/A", 1, 2], "sentence: holds the error #N/A"),
        (["a", "hi", clock(180), clock(1140)], "start: 0:03 is 180 s"),
        (["a", "hi", -1, 2], "start: .* is not a time"),
    ],
)
def test_a_cell_that_excel_has_changed_is_named(book, row, cause):
    with pytest.raises(InputError, match=f"sheet labels, row 2, {cause}"):
        read_annotations(book(labels=[HEADER, row]))


def test_whole_minutes_can_be_meant(book):
    path = book(labels=[HEADER, ["a", "hi", clock(180), clock(1140)]])
    assert read_annotations(path, fps=1)[0].spans == ((180, 1140),)


def test_the_sheet_is_never_guessed(book):
    with pytest.raises(InputError, match="'one' and 'two' both hold labels"):
        read_annotations(book(one=[HEADER, ROW], two=[HEADER, ROW]))
    with pytest.raises(InputError, match="xlsx: no header"):
        read_annotations(book(one=[ROW], empty=[]))


def test_a_stray_far_cell_is_refused_before_the_sheet_is_laid_out(book):
    path = book(
        edit=lambda xml: xml.replace("E2", "ZZ20000"), labels=[HEADER, ROW]
    )
    with pytest.raises(InputError, match="ZZ20000, past the limit"):
        read_annotations(path)


def test_a_damaged_workbook_is_named(book):
    path = book(labels=[HEADER, ROW])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"train\.xlsx: cannot be read"):
        read_annotations(path)


def test_a_workbook_that_is_open_in_excel_is_a_split(book, tmp_path):
    book(labels=[HEADER, ROW])
    (tmp_path / "~$train.xlsx").write_bytes(b"someone")
    (tmp_path / "features").mkdir()
    np.save(tmp_path / "features/a.npy", np.eye(30))
    assert open_dataset(tmp_path).splits["train"][0].spans == ((1, 2),)
    with pytest.raises(InputError, match=r"lock file for train\.xlsx"):
        read_annotations(tmp_path / "~$train.xlsx")
