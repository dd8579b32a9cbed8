"""Settings as a notebook meets them."""

from tsl_nb.running.config import configure, describe, notebook_parameters


def test_only_the_latest_parameter_cells_count():
    cells = [
        "# Parameters\nsed = 1",
        "x = 1",
        "# Parameters\nseed = 1\nsize = None",
        "# Parameters\nepoch = 2",
        "run()",
    ]
    namespace = {"sed": 1, "x": 1, "seed": 1, "size": None, "epoch": 2}
    assert notebook_parameters(cells, namespace) == {"seed": 1, "epoch": 2}


def test_every_setting_is_described():
    config = configure({"seed": 7})
    rows = [line.split(None, 2) for line in describe(config).splitlines()]
    assert [row[0] for row in rows] == list(config.model_dump())
    assert ["seed", "7", "of every random choice"] in rows
    assert "None" not in [row[2] for row in rows]
