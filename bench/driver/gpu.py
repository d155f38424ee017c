"""The GPU benchmarks. Each program takes turns with hand-written code itself, so it runs once."""

from .figures import judge
from .runs import Json, Outcome, Runner, show_progress

# For each program, the least ratio of the hand-written code's time to Gears', by key.
TARGETS: dict[str, dict[str, float]] = {
    "twice-gpu": {"on_device": 0.95, "pinned": 1 / 1.1, "malloc": 4},
    "slices": {"submitted": 2.5, "recorded": 0.8},
    "launch": {"chain": 2.5, "graph": 1 / 1.15, "functions": 0.85, "round_trip": 1 / 1.5},
    "cg": {"small_looped": 1.5, "large_submitted": 0.97, "large_replayed": 0.97,
           "large_replayed_by_task": 0.97, "large_looped": 0.97},
    "stencil": {"untiled": 0.33},
    "sharing": {"first_round_64": 0.6, "second_round_64": 0.9,
                "first_round_512": 0.6, "second_round_512": 0.9},
    "out-of-core": {"malloc_4_mib": 0.7, "malloc_16_mib": 0.7},
    "cholesky": {"on_gpu": 1.8, "fastest": 1.8},
    "minimum": {"minimum": 0.95},
    "fitness": {"fifty_million": 0.8, "ga_fifty_million": 0.8},
}
BOUNDS = {("fitness", "million"): 30, ("fitness", "ga_million"): 30}  # on Gears' figure


def is_contest(value: object) -> bool:
    return isinstance(value, dict) and "by_hand_range" in value


def describe_contest(program: str, key: str, contest: Json) -> Json:
    sides = {side: {"median": contest[side], "min": contest[f"{side}_range"][0],
                    "max": contest[f"{side}_range"][1], "notes": []}
             for side in ("gears", "by_hand")}
    return {"section": "GPU", "name": f"{program} {key}", "workers": None, "unit": contest["unit"],
            **judge(sides, ["by_hand"], TARGETS[program].get(key), BOUNDS.get((program, key)))}


def measure(runner: Runner) -> dict[str, Outcome]:
    outcomes = {program: Outcome() for program in TARGETS}
    for program, outcome in outcomes.items():
        show_progress(program)
        runner.execute(outcome, f"gears-bench-{program}", [])
    show_progress("")
    return outcomes


def describe_rows(outcomes: dict[str, Outcome]) -> list[Json]:
    return [describe_contest(program, key, value) for program, outcome in outcomes.items()
            for result in outcome.results for key, value in result.items() if is_contest(value)]


def describe_rest(outcome: Outcome) -> Json:
    """What a program printed beside its contests, or why it printed nothing."""
    if outcome.failure:
        return {"skipped": outcome.failure}
    return {key: value for key, value in outcome.results[0].items() if not is_contest(value)}
