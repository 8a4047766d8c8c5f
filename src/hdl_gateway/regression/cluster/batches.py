"""Cuts a run into batches. Each costs one call of the run script, and is one task for Dask."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from hdl_gateway.regression.project.model import TestCase

# Short enough to give work to workers that join later.
LONGEST_BATCH_S = 120.0
SHORTEST_BATCH_S = 1.0
_FIRST_GUESS_S = 10.0
# Dask hands a slot its next batch before the present one ends, so it needs more than two.
_BATCHES_AHEAD = 3


def cut(tests: Sequence[TestCase], seconds: Mapping[str, float], slots: int) -> list[list[str]]:
    """The longest tests first, in batches that shrink with what is left, so that all slots end
    together. Tests that share a simulation stay in one batch."""
    known = [seconds[test.name] for test in tests if test.name in seconds]
    guess = fmean(known) if known else _FIRST_GUESS_S
    suites: dict[str, list[str]] = defaultdict(list)
    costs: dict[str, float] = defaultdict(float)
    for test in tests:
        suites[test.suite].append(test.name)
        # A new test may be the longest.
        costs[test.suite] += seconds.get(test.name, max(guess, _FIRST_GUESS_S))

    left = sum(costs.values())
    batches: list[list[str]] = []
    room = -1.0
    for suite in sorted(suites, key=lambda suite: -costs[suite]):
        if costs[suite] > room:
            share = left / (_BATCHES_AHEAD * max(slots, 1))
            room = min(max(share, SHORTEST_BATCH_S), LONGEST_BATCH_S)
            batches.append([])
        batches[-1] += suites[suite]
        room -= costs[suite]
        left -= costs[suite]
    return batches
