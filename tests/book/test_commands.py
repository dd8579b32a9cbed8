from support import ROOT, tsl


def test_labs_writes_all_six_into_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = tsl("labs", "--source", ROOT / "nbs/_labs")
    assert len(list((tmp_path / "_labs").iterdir())) == 6
    assert len(printed.splitlines()) == 6
