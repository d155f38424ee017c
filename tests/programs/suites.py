"""Small test suites for gears-prioritize, and the definitions that it is held to."""

from fractions import Fraction

from support import ProgramTest, run

QUICK = ["--population", 16, "--generations", 5, "--workers", 2]


def random_suite(random, tests, statements, density):
    """Some tests are twins, some cover nothing, and some statements always go together."""
    rows = []
    for _ in range(tests):
        row = {s for s in range(statements) if random.random() < density * (s % 3 + 1) / 2}
        row |= {s + statements for s in row if s % 4 == 0}
        rows.append(random.choice([row] * 6 + [set()] + rows[-1:]))
    rows[random.randrange(tests)] = {0, statements - 1}
    return rows


def suite_with_a_wide_front():
    """Each group of statements has one slow test for it all, and a quick one for each."""
    rows, times = [], []
    for group in range(8):
        statements = range(10 * group, 10 * group + 3 + group % 3)
        rows += [set(statements)] + [{statement} for statement in statements]
        times += [9 + 5 * group] + [1] * len(statements)
    return rows, times


def first_positions(rows, order):
    firsts = {}
    for position, test in enumerate(order, 1):
        for statement in rows[test]:
            firsts.setdefault(statement, position)
    return list(firsts.values())


def apsc(rows, order):
    firsts = first_positions(rows, order)
    return float(1 - Fraction(sum(firsts), len(rows) * len(firsts)) + Fraction(1, 2 * len(rows)))


def eet(rows, times, order):
    return sum(times[test] for test in order[:max(first_positions(rows, order))])


def greedy(rows, start=()):
    order = list(start)
    covered = set().union(*(rows[test] for test in order))
    left = [test for test in range(len(rows)) if test not in order]
    while left:
        best = max(left, key=lambda test: len(rows[test] - covered))
        if covered and not rows[best] - covered:
            covered = set()
            continue
        order.append(best)
        left.remove(best)
        covered |= rows[best]
    return order


def as_lists(rows, names=None):
    names = names or range(len(rows))
    return "".join(f"{name}: {' '.join(map(str, sorted(row)))}\n" for name, row in zip(names, rows))


class SuiteTest(ProgramTest):
    device = "cpu"

    def files_of(self, rows, times):
        return [self.write("suite", as_lists(rows)), "--format", "lists",
                "--times", self.write("times", "".join(f"{time}\n" for time in times))]

    def prioritize(self, *arguments):
        return self.result("prioritize", "--device", self.device, *arguments)

    def refuse(self, words, *arguments):
        self.assert_refused(run("prioritize", *QUICK, *arguments), 2, words)
