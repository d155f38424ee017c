"""Turns outcomes into figures: medians, spreads, ratios and verdicts, as they go into the JSON."""

import math
from itertools import groupby, pairwise
from statistics import median

from .plan import CURVES, Row
from .runs import Json, Outcome, Run

UNITS = {"ns_per_task": "ns", "ms": "ms", "peak_mib": "MiB", "idle_cpu_ms": "CPU ms",
         "cpu_ms": "CPU ms"}
Outcomes = dict[Run, Outcome]


def summarise(values: list[float], notes: list[str]) -> Json:
    return {"median": median(values), "min": min(values), "max": max(values),
            "notes": [note for note in notes if note]}


def judge(sides: Json, rivals: list[str], least_ratio: float | None,
          most: float | None = None) -> Json:
    """`met` is None where there is no target, or nothing to hold against it."""
    medians = {side: figure["median"] for side, figure in sides.items() if "median" in figure}
    best = min((side for side in rivals if side in medians), key=medians.__getitem__, default=None)
    ratio = medians[best] / medians["gears"] if best and medians.get("gears") else None
    met = None
    if least_ratio and ratio is not None:
        met = ratio >= least_ratio
    if most and "gears" in medians:
        met = medians["gears"] <= most
    return {"sides": sides, "best": best, "ratio": ratio, "least_ratio": least_ratio,
            "most": most, "met": met}


def figure_of(row: Row, side: str, outcomes: Outcomes) -> Json:
    outcome = outcomes[row.runs[side]]
    if outcome.failure:
        return {"left_out": outcome.failure}
    tasks = outcome.results[0]["tasks"]
    notes = [row.notes.get(side, "")]
    on_gears = outcomes[row.runs["gears"]].results
    if side not in ("serial", "unstrained") and on_gears and tasks != on_gears[0]["tasks"]:
        notes.append(f"ran only {tasks:,} tasks")
    return summarise([result[row.kind.key] for result in outcome.results], notes) | {"tasks": tasks}


def better_form(row: Row, sides: Json) -> Json:
    """The lesser of Gears' two figures, with a note that names its workload."""
    medians = {form: sides[form].get("median", math.inf) for form in ("gears", "other_form")}
    form = min(medians, key=medians.__getitem__)
    figure: Json = sides[form]
    return figure | {"notes": [f"as {row.runs[form].workload}"]}


def describe_row(row: Row, outcomes: Outcomes) -> Json:
    sides = {side: figure_of(row, side, outcomes) for side in row.runs}
    if row.kind.other_form:
        sides["gears"] = better_form(row, sides)
        del sides["other_form"]
    return {"section": row.section, "name": row.kind.name, "workers": row.workers,
            "unit": UNITS[row.kind.key], **judge(sides, row.rivals, row.kind.ratio, row.kind.most)}


def half_efficiency_length(points: list[tuple[float, float]]) -> float | None:
    """The body length from which the efficiency stays above one half, given (length, efficiency).

    The time is close to linear in the length, so the time is what is interpolated. If even the
    first point is above one half, its length is returned, which is a bound."""
    margins = [(length, 2 * length - length / efficiency) for length, efficiency in points]
    if margins[-1][1] < 0:
        return None
    for (short, below), (long, above) in reversed(list(pairwise(margins))):
        if below < 0:
            return short + (long - short) * below / (below - above)
    return points[0][0]


def curve_of(rows: list[Row], side: str, outcomes: Outcomes) -> tuple[Json, list[Json]]:
    """A side's length for half efficiency, and the points of its curve."""
    pairs = [(outcomes[row.runs["serial"]], outcomes[row.runs[side]]) for row in rows]
    for outcome in (outcome for pair in pairs for outcome in pair if outcome.failure):
        return {"left_out": outcome.failure}, []
    lengths = [median(result["ns_per_task"] for result in twin.results) for twin, _ in pairs]
    efficiencies = [[length / (rows[0].workers * result["ns_per_task"]) for result in own.results]
                    for length, (_, own) in zip(lengths, pairs)]
    curve = [{"body_ns": length, "tasks": own.results[0]["tasks"], **summarise(values, [])}
             for length, values, (_, own) in zip(lengths, efficiencies, pairs)]
    crossings = [half_efficiency_length(list(zip(lengths, values)))
                 for values in zip(*efficiencies)]
    found = [length for length in crossings if length is not None]
    if 2 * len(found) <= len(crossings):
        return {"left_out": "it is below 50% with the longest body"}, curve
    notes = figure_of(rows[0], side, outcomes)["notes"]
    if len(found) < len(crossings):
        notes.append("did not reach 50% in every round")
    if lengths[0] in found:
        notes.append("or less: it was above 50% with the shortest body")
    # To drop the rounds that never reached one half would flatter the side.
    middle = median(math.inf if length is None else length for length in crossings)
    return summarise(found, notes) | {"median": middle}, curve


def describe_efficiency(rows: list[Row], outcomes: Outcomes) -> Json:
    first = rows[0]
    curves = {side: curve_of(rows, side, outcomes) for side in first.runs if side != "serial"}
    sides = {side: figure for side, (figure, _) in curves.items()}
    return {"section": first.section, "name": first.kind.name,
            "workers": first.workers, "unit": "ns", **judge(sides, first.rivals, first.kind.ratio),
            "curves": {side: curve for side, (_, curve) in curves.items() if curve}}


def describe_rows(rows: list[Row], outcomes: Outcomes) -> list[Json]:
    points = groupby((row for row in rows if row.kind in CURVES),
                     lambda row: (row.kind.name, row.workers))
    return [*(describe_row(row, outcomes) for row in rows if row.kind not in CURVES),
            *(describe_efficiency(list(group), outcomes) for _, group in points)]
