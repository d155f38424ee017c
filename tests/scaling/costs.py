"""No call costs in proportion to unrelated scopes, held gears, or waiting tasks and threads.

Callgrind counts the instructions of all threads, so nothing here is timed.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77


def count_instructions(subject):
    """Returns each job's counts, amid few things and then amid ten times as many."""
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        jobs = subprocess.run(
            ["valgrind", "--quiet", "--tool=callgrind", "--fair-sched=yes",
             "--zero-before=begin_count*", "--dump-before=end_count*",
             f"--callgrind-out-file={folder}/counts", subject],
            check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
        for number, line in enumerate(jobs, 1):
            dump = (Path(folder) / f"counts.{number}").read_text()
            total = int(re.search(r"^totals: (\d+)", dump, re.MULTILINE)[1])
            counts.setdefault(line.split()[0], []).append(total)
    return counts


def main():
    if not shutil.which("valgrind"):
        print("skipped: valgrind is not installed")
        return SKIPPED
    counts = count_instructions(sys.argv[1])
    passes = len(counts) == 7
    for job, (amid_few, amid_many) in counts.items():
        most = 15 if job == "teardown" else 2.5  # teardown is itself ten times the job
        print(f"{job}: {amid_few} and {amid_many} instructions; the most is {most} times")
        passes &= amid_many <= most * amid_few
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main())
