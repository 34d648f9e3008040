import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mendgym.learn.advantages import group_advantages
from mendgym.learn.losses import imitation_loss, policy_loss


def test_advantages_of_a_worked_case():
    assert group_advantages([1, 0, 0, 0]) == pytest.approx([1.5, -0.5, -0.5, -0.5])


@pytest.mark.parametrize("rewards", [[0.35] * 8, [0.1 + 0.2, 0.3], [1.0, None], [None, None]])
def test_ties_give_exactly_zero(rewards):
    assert group_advantages(rewards) == [0.0] * len(rewards)


@given(st.floats(-100, 100))
def test_one_odd_reward_among_seven_gives_bounded_advantages(odd):
    advantages = group_advantages([0.35] * 7 + [odd])
    assert max(map(abs, advantages)) <= math.sqrt(8)
    assert sum(advantages) == pytest.approx(0, abs=1e-6)


def test_an_infrastructure_failure_is_not_in_the_baseline():
    assert group_advantages([1, None, 0]) == pytest.approx([math.sqrt(0.5), 0, -math.sqrt(0.5)])


def test_the_policy_loss_clips_only_in_the_direction_of_the_advantage():
    new = torch.tensor([0.6, 0.2, 0.6, 0.2]).log().requires_grad_()
    loss = policy_loss(new, torch.full((4,), 0.4).log(), torch.tensor([1.0, 1.0, -1.0, -1.0]))
    loss.total.backward()
    assert (loss.total.item(), loss.tokens) == (pytest.approx(-(1.2 + 0.5 - 1.5 - 0.8)), 4)
    assert new.grad.tolist() == pytest.approx([0, -0.5, 1.5, 0])


def test_the_imitation_loss_is_a_weighted_sum():
    loss = imitation_loss(torch.tensor([-1.0, -2.0]), weight=0.5)
    assert (loss.total.item(), loss.tokens) == (1.5, 2)
