"""Prints a report as text."""

from itertools import groupby

from .plan import SIDES
from .runs import Json

COLUMNS = (*SIDES, "unstrained", "c", "by_hand")


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def cell(side: str, figure: Json | None, footnotes: list[str]) -> str:
    if figure is None:
        return ""
    if "left_out" in figure:
        text, notes = "-", [f"left out: {figure['left_out']}"]
    else:
        spread = (figure["max"] - figure["min"]) / 2 / (figure["median"] or 1)
        text, notes = f"{number(figure['median'])} ±{spread:.0%}", figure["notes"]
    if not notes:
        return text
    footnote = f"{side}: {'; '.join(notes)}"
    if footnote not in footnotes:
        footnotes.append(footnote)
    return f"{text} [{footnotes.index(footnote) + 1}]"


def verdict(row: Json) -> list[str]:
    ratio = "" if row["ratio"] is None else f"{row['ratio']:.2f}x {row['best']}"
    target = ""
    if row["least_ratio"]:
        target = f"{row['least_ratio']:.2g}x"
    if row["most"]:
        target = f"{row['most']} {row['unit']}"
    return [ratio, target, {True: "met", False: "MISSED", None: ""}[row["met"]]]


def print_section(title: str, rows: list[Json], footnotes: list[str]) -> None:
    sides = [side for side in COLUMNS if any(side in row["sides"] for row in rows)]
    lines = [["", "workers", "unit", *sides, "ratio", "target", ""]]
    for row in rows:
        cells = [cell(side, row["sides"].get(side), footnotes) for side in sides]
        lines.append([row["name"], str(row["workers"] or ""), row["unit"], *cells, *verdict(row)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    print(f"\n{title}")
    for line in lines:
        print("  ".join(text.ljust(width) for text, width in zip(line, widths)).rstrip())


def print_report(report: Json) -> None:
    print("{cpu}, {cores} cores, {memory_gib} GiB, kernel {kernel}".format(**report["hardware"]))
    print(f"Medians of {report['rounds']} rounds, ± half their range. Less is better, and ns are "
          "for one task, round or operation.\nA ratio is the best rival's figure over Gears', so "
          "above 1 Gears is ahead.")
    footnotes: list[str] = []
    for title, rows in groupby(report["rows"], lambda row: str(row["section"])):
        print_section(title, list(rows), footnotes)
    print()
    for index, footnote in enumerate(footnotes, 1):
        print(f"[{index}] {footnote}")
    for program, facts in report["gpu"].items():
        print(f"{program}:", ", ".join(f"{key}: {value}" for key, value in facts.items()))
    verdicts = [row["met"] for row in report["rows"]]
    print(f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed. "
          f"It took {report['seconds']} s.")
