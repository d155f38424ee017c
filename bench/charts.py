#!/usr/bin/python3
"""Draws efficiency.svg and scaling.svg from the JSON of run.py. It needs python3-matplotlib."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore

from driver.plan import EFFICIENCY, SCALING_ROWS
from driver.runs import Json

# Okabe and Ito's colours, which the colour-blind can tell apart, and a marker for each as well.
STYLES = {"gears": ("Gears", "#D55E00", "o"), "tbb": ("oneTBB", "#0072B2", "s"),
          "taskflow": ("Taskflow", "#009E73", "^"), "gomp": ("GNU OpenMP", "#CC79A7", "v"),
          "llvm-omp": ("LLVM OpenMP", "#56B4E9", "D"), "starpu": ("StarPU", "#555555", "x")}


def draw_line(axes: Any, side: str, points: list[tuple[float, float]]) -> None:
    label, colour, marker = STYLES[side]
    axes.plot(*zip(*points), label=label, color=colour, marker=marker, markersize=4,
              linewidth=2.2 if side == "gears" else 1.2, zorder=3 if side == "gears" else 2)


def draw_efficiency(axes: Any, row: Json) -> None:
    for side, curve in row["curves"].items():
        draw_line(axes, side, [(point["body_ns"] / 1000, 100 * point["median"]) for point in curve])
    axes.axhline(50, color="black", linewidth=0.8, linestyle=":")
    axes.set(title=f"Stencil, {row['workers']} workers", xscale="log", ylim=(0, None),
             xlabel="length of a task, µs", ylabel="efficiency, %")


def draw_scaling(axes: Any, rows: list[Json]) -> None:
    for side in STYLES:
        points = [(row["workers"], row["sides"]["serial"]["median"] / row["sides"][side]["median"])
                  for row in rows if "median" in row["sides"].get(side, {})]
        if points:
            draw_line(axes, side, points)
    axes.set_xscale("log", base=2)
    axes.set(title=rows[0]["name"], xlabel="workers", ylabel="speed-up over the serial twin",
             xticks=[row["workers"] for row in rows], ylim=(0, None))


def save(path: Path, panels: list[Any], draw: Any, hardware: Json) -> None:
    if not panels:
        print(f"{path} is left out: the report has no rows for it")
        return
    across = min(2, len(panels))
    down = -(-len(panels) // across)
    height = 3 * down + 0.9
    figure = Figure(figsize=(4.5 + 2 * across, height))
    lines: dict[str, Any] = {}
    for index, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, index)
        draw(axes, panel)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid(color="#e4e4e4")
        lines |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=list(lines.values()), loc="lower center", ncol=len(lines), frameon=False,
                  columnspacing=1)
    figure.suptitle("{cpu}, {cores} cores".format(**hardware), fontsize="medium")
    figure.tight_layout(rect=(0, 0.3 / height, 1, 1))
    figure.savefig(path, metadata={"Date": None})


def draw_report(report: Json, folder: Path) -> None:
    # The salt makes the same report give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gears", "font.size": 9,
                                "font.sans-serif": ["DejaVu Sans", "Arial"],
                                "axes.spines.top": False, "axes.spines.right": False})
    folder.mkdir(parents=True, exist_ok=True)
    curves = [row for row in report["rows"] if row["name"] == EFFICIENCY.name and row["curves"]]
    save(folder / "efficiency.svg", curves, draw_efficiency, report["hardware"])
    with_twin = [row for row in report["rows"] if "median" in row["sides"].get("serial", {})]
    series = [[row for row in with_twin if row["name"] == name] for name in SCALING_ROWS]
    save(folder / "scaling.svg", list(filter(None, series)), draw_scaling,
         report["hardware"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=argparse.FileType("rb"), help="from run.py --output")
    parser.add_argument("folder", type=Path, help="where the charts go")
    options = parser.parse_args()
    try:
        draw_report(json.load(options.report), options.folder)
    except (ValueError, TypeError, KeyError) as error:
        parser.error(f"{options.report.name} is not a report of run.py: {error!r}")


if __name__ == "__main__":
    main()
