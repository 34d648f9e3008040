import random

import pytest

from mendgym.core.statistics import difference_interval, rate_interval


def names(count, size=1):
    return [str(index // size) for index in range(count)]


def test_independent_tasks_get_wilsons_interval():
    interval = rate_interval([True] * 50 + [False] * 50, names(100))
    assert interval == pytest.approx((0.404, 0.596), abs=0.001)


def test_repeating_each_task_adds_no_certainty():
    solved = [True] * 10 + [False] * 20
    repeated = [result for result in solved for _ in range(5)]
    assert rate_interval(repeated, names(150, 5)) == pytest.approx(rate_interval(solved, names(30)))


def test_unanimous_results_still_leave_doubt():
    assert rate_interval([False] * 40, names(40, 4)) == pytest.approx((0, 0.278), abs=0.001)
    assert difference_interval([1, 1, 1], names(3, 3))[0] < 0


def test_a_clear_gain_excludes_zero():
    low, high = difference_interval([1] * 30 + [0] * 68 + [-1] * 2, names(100))
    assert 0.15 < low < 0.28 < high < 0.4


def test_the_intervals_cover_the_truth_for_clustered_results():
    chance, covered_rate, covered_change = random.Random(0), 0, 0
    for _ in range(500):
        ease = [share for _ in range(40) for share in [chance.betavariate(0.3, 0.7)] * 4]
        solved = [chance.random() < share for share in ease]
        low, high = rate_interval(solved, names(160, 4))
        covered_rate += low <= 0.3 <= high
        low, high = difference_interval(
            [a - (chance.random() < 0.3) for a in solved], names(160, 4)
        )
        covered_change += low <= 0 <= high
    assert min(covered_rate, covered_change) >= 0.93 * 500
