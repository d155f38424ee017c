"""gears-chordal, with its defaults, on published graphs and data. They are not part of this
project: GEARS_DATA names a folder with graphs/ and ggm/, each of which has an expected.tsv."""

import csv
import os
import sys
from hashlib import sha256
from pathlib import Path

from support import ProgramTest, main, run

DATA = Path(os.environ["GEARS_DATA"])
STEEPEST_ASCENT = -7060.316786  # on the gene-expression data


def expected(folder):
    with open(DATA / folder / "expected.tsv") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def edges_of(text):
    return {tuple(line.split()) for line in text.splitlines() if line[0] not in "cp"}


class OnCpu(ProgramTest):
    device = "cpu"

    def test_graphs(self):
        for row in expected("graphs"):
            path = DATA / "graphs" / row["file"]
            result = self.result("chordal", "check", path)
            self.assertEqual((result["vertices"], result["edges"], result["chordal"]),
                             (int(row["vertices"]), int(row["edges"]), row["chordal"] == "yes"))
            if not result["chordal"]:
                continue
            cliques = result["cliques"]
            moves = ["chordal", "moves", path, "--device", self.device]
            counts = self.result(*moves, "--count")
            found = {"components": len(cliques) - len(result["separators"]),
                     "max_cliques": len(cliques), "largest_clique": max(map(len, cliques)),
                     "deletable": counts["deletable"], "addable": counts["addable"],
                     "moves_sha256_16": sha256(run(*moves).stdout.encode()).hexdigest()[:16]}
            for key, value in found.items():
                self.assertEqual(str(value), row[key], (path, key))

    def test_completions(self):
        for name in ["Pedigree_11.gr", "Promedas_11.gr", "karate.mtx", "bcspwr10.mtx"]:
            path = DATA / "graphs" / name
            self.assertEqual(edges_of(run("chordal", "complete", path).stdout),
                             edges_of(path.with_suffix(".chordal.gr").read_text()))

    def test_the_top_three(self):
        for name in ["marks.csv", "frets.csv"]:
            path = DATA / "ggm" / name
            number = {name: n for n, name in enumerate(path.read_text().split()[0].split(","), 1)}
            models = self.result("chordal", "learn", path, "--device", self.device)["models"]
            found = [(f"{model['log_score']:.6f}",
                      " ".join(f"{number[a]}-{number[b]}" for a, b in model["edges"]))
                     for model in models]
            self.assertEqual(found, [(row["log_score"], row["edges"])
                                     for row in expected("ggm") if row["file"] == name])

    def test_it_beats_steepest_ascent_by_far(self):
        result = self.result("chordal", "learn", DATA / "ggm/gene_expression.csv",
                             "--device", self.device)
        self.assertGreater(result["models"][0]["log_score"], STEEPEST_ASCENT + 60)


class OnCuda(OnCpu):
    device = "cuda"


if __name__ == "__main__":
    if not (DATA / "graphs").is_dir():
        print(f"skipped: the published graphs are not in {DATA}")
        sys.exit(77)
    main("chordal", "moves", "-", input="1 2\n")
