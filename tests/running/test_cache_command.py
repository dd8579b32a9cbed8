import pytest
from support import shell, tsl

from tsl_nb.data.cache import cache_slot, digest


def test_it_shows_and_clears_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TSL_CACHE", str(tmp_path))
    (mine := tmp_path / "mine.txt").write_text("mine")
    with cache_slot(f"clips{digest()}", digest()) as entry:
        entry.with_suffix(".f32").write_bytes(bytes(2500))
    heading, line = tsl("cache").splitlines()
    assert heading == f"{tmp_path}: 2.5 KB of 20.0 GB"
    assert line.split() == ["clips", "1", "2.5", "KB"]
    assert tsl("cache", "--clear").startswith("Cleared 2.5 KB.\n")
    assert list(tmp_path.iterdir()) == [mine]


@pytest.mark.slow
def test_it_starts_without_torch_and_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "absent"))
    done = shell(
        "python", "-X", "importtime", "-m", "tsl_nb", "cache", "--clear"
    )
    assert "0 B of" in done.stdout and " torch\n" not in done.stderr
    assert not list(tmp_path.iterdir())
