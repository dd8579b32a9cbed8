"""What a reader must be told beside a table's figures, in every format."""

from tsl_nb.tables.gains import COVERS
from tsl_nb.tables.outcome import CROSS_VALIDATION, Exam, Outcome
from tsl_nb.tables.verdicts import judge_claim
from tsl_nb.training.recipes import Values

HARMLESS = {"device", "processes", "seed"}  # they leave a setup as published


def changes(outcome: Outcome) -> Values:
    """The user's settings that reached a row, and differ from the table's."""
    written = {"size": "paper"} | outcome.table.settings
    return {
        name: value
        for name, value in outcome.given.items()
        if name not in HARMLESS
        and value != written.get(name)
        and len(outcome.overruled.get(name, ())) < len(outcome.table.trained)
    }


def kept_settings(overruled: dict[str, list[str]]) -> list[str]:
    """A sentence for each of the user's settings that some rows did not take."""
    return [
        f"These rows keep their own {name}: {'; '.join(rows)}."
        for name, rows in overruled.items()
    ]


def cross_validation(outcome: Outcome) -> str:
    """A sentence if any row was cross-validated."""
    if not outcome.folds:
        return ""
    counts = " or ".join(map(str, sorted(set(outcome.folds.values()))))
    is_all = len(outcome.folds) == len(outcome.table.trained)
    rows = "" if is_all else f" of {'; '.join(outcome.folds)}"
    return (
        f"The scores{rows} are from {CROSS_VALIDATION}, with the sentences of "
        f"{counts} folds pooled, and not from test."
    )


def caveat(outcome: Outcome) -> str:
    """What a reader must know before comparing."""
    table, said = outcome.table, []
    if changed := changes(outcome):
        listed = ", ".join(f"{k} {value}" for k, value in changed.items())
        said.append(f"Ours ran with {listed}.")
        if any(row.published for row in table.rows):
            said.append(
                "That is not the published setup: the figures are not comparable."
            )
    said += [*outcome.departures, cross_validation(outcome)]
    said += kept_settings(outcome.overruled)
    said += [f"The same run: {'; '.join(rows)}." for rows in outcome.same]
    if outcome.generated:
        said.append("Our scores are on generated videos.")
    return " ".join(filter(None, [*said, table.note]))


def exam_names(outcome: Outcome) -> dict[Exam | None, str]:
    """A name for each exam, such as "val" or "test 2"; none if all are one."""
    exams = list(dict.fromkeys(outcome.exams.values()))
    names: dict[Exam | None, str] = {}
    for exam in exams if len(exams) > 1 else ():
        alike = [other for other in exams if other.split == exam.split]
        number = f" {alike.index(exam) + 1}" if len(alike) > 1 else ""
        names[exam] = exam.split.replace(CROSS_VALIDATION, "folds") + number
    return names


def gain_notes(outcome: Outcome) -> str:
    """What the gains were measured on, and what their intervals cover."""
    judged = (judge_claim(outcome, claim) for claim in outcome.table.claims)
    gains = [gain for gain, _ in judged if gain]
    if not gains:
        return ""
    sizes = dict.fromkeys(
        f"{gain.sentences:,} sentences of {gain.videos:,} videos"
        for gain in gains
        if gain.videos
    )
    over = f" over the same {' or '.join(sizes)}" if sizes else ""
    covers = dict.fromkeys(gain.covers for gain in gains)
    said = [COVERS[each] for each in covers]
    if len(covers) > 1:
        said = [
            "Where rows have one seed, it leaves out the luck of the seed."
        ]
    first = f"A gain is the mean difference in IoU{over}, with a 95% interval."
    return " ".join([first, *said])


def notes(outcome: Outcome) -> list[str]:
    """The lines that go with the table."""
    table = outcome.table
    where = "the split that each row names" if exam_names(outcome) else ""
    where = where or outcome.split.replace(CROSS_VALIDATION, "held-out folds")
    lines = [
        f"{table.name}: {table.title}".rstrip(": "),
        f"Ours are means ± standard deviations over seeds, on {where}.",
        caveat(outcome),
        gain_notes(outcome),
    ]
    if outcome.did_not_train:
        lines.append(
            "A row that did not train is no better in mIoU than a blind "
            "baseline, and supports no verdict."
        )
    for cause in dict.fromkeys(outcome.failures.values()):
        rows = [row for row, why in outcome.failures.items() if why == cause]
        lines.append(f"Failed: {'; '.join(rows)}: {cause}")
    return [line for line in lines if line]
