"""Whose setting wins: the table's, the user's or the row's.

The user's beat the table's, so that any table can run smaller or on other
data. A row's own beat the user's, or the ablation would vanish. For the same
reason the table keeps a setting that is all that tells two of its rows apart.
"""

from itertools import combinations

from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.runs.modules import family_of
from tsl_nb.runs.settings import as_meant, configure
from tsl_nb.tables.table import Row, Table
from tsl_nb.training.recipes import Values, paper_recipe
from tsl_nb.training.register import Config


def is_compared(table: Table, name: str) -> bool:
    """Whether two rows are written to differ in this setting and no other."""
    values: dict[str, object] = {}
    for row in table.trained:
        rest = table.settings | (row.settings or {})
        value = rest.pop(name, None)
        if values.setdefault(repr(sorted(rest.items())), value) != value:
            return True
    return False


def own_settings(table: Table, row: Row, given: Values) -> Values:
    """The settings of a row that the user's do not replace."""
    compared = {
        name: value
        for name, value in table.settings.items()
        if name in given and is_compared(table, name)
    }
    return compared | (row.settings or {})


def is_other_dataset(written: object, given: object) -> bool:
    names = (str(as_meant("dataset", each)) for each in (written, given))
    return len({built_in(name) or name for name in names}) > 1


def row_settings(table: Table, row: Row, given: Values) -> Values:
    """The settings of a trained row, less the seed."""
    shared, own = dict(table.settings), own_settings(table, row, given)
    if (
        "dataset" in (given.keys() & shared.keys()) - own.keys()
        and is_other_dataset(shared["dataset"], given["dataset"])
        and not is_compared(table, "features")
    ):
        # A paper's kinds of features belong to the paper's data set.
        shared.pop("features", None)
        if row.published:
            own.pop("features", None)
    return shared | given | own


def overruled(table: Table, given: Values) -> dict[str, list[str]]:
    """For each of the user's settings, the rows that keep another value."""
    found: dict[str, list[str]] = {}
    for row in table.trained if given else ():
        settings = row_settings(table, row, given)
        for name, value in given.items():
            if str(settings[name]).lower() != str(value).lower():
                found.setdefault(name, []).append(row.name)
    return found


def row_config(table: Table, row: Row, given: Values) -> Config:
    """A row's config before any data are seen. A wrong setting names the row."""
    try:
        return configure(row_settings(table, row, given))
    except InputError as error:
        raise InputError(f"{table.name}, row {row.name!r}: {error}") from None


def refuse_merged_rows(table: Table, given: Values) -> None:
    """Stop if one of the user's settings erases what tells two rows apart."""
    alike: dict[str, list[Row]] = {}
    for row in table.trained:
        alike.setdefault(repr(row_config(table, row, given)), []).append(row)
    for rows in alike.values():
        for a, b in combinations(rows, 2):
            written = (a.settings or {}).keys() ^ (b.settings or {}).keys()
            for name in sorted(written & given.keys()):
                rest = {k: v for k, v in given.items() if k != name}
                if row_config(table, a, rest) != row_config(table, b, rest):
                    raise InputError(
                        f"{table.name}: with {name} {given[name]}, the rows "
                        f"{a.name!r} and {b.name!r} would be the same run. "
                        f"Leave {name} out"
                    )


def departures(table: Table, given: Values) -> list[str]:
    """A sentence for the rows that were told to leave their published batch size."""
    rows: dict[str, list[str]] = {}
    for row in table.trained:
        if "batch_size" not in row_settings(table, row, given):
            continue
        config = row_config(table, row, given)
        if config.preset == "paper":
            paper = paper_recipe(
                family_of(config.model), config.benchmark or ""
            )
            if (size := config.batch_size) != paper["batch_size"]:
                what = f"batches of {size} in place of {paper['batch_size']}"
                rows.setdefault(what, []).append(row.name)
    return [
        f"Departure from the published recipe: {what}"
        + (f" ({'; '.join(some)})." if len(some) < len(table.trained) else ".")
        for what, some in rows.items()
    ]
