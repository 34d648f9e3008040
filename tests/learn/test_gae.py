from dataclasses import astuple

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mendgym.learn.gae import fit, gae

VALUES = torch.tensor([0.2, 0.5, 0.4, 0.8])


@pytest.mark.parametrize("steps", [[0, 1, 0, 2], [3, 7, 3, 8]])
def test_gae_and_its_fit_match_tracerl(steps):
    returns, advantages = gae(VALUES, torch.tensor(steps), reward=1, gamma=0.9, lam=0.8)
    assert returns.tolist() == pytest.approx([0.81, 0.9, 0.81, 1])
    assert advantages.tolist() == pytest.approx([0.5121, 0.364, 0.3121, 0.2], abs=1e-4)
    assert astuple(fit(VALUES, returns)) == pytest.approx((-2.4187, 0.405, 0.9423), abs=1e-4)


@given(
    st.lists(st.floats(-1, 1), min_size=1, max_size=8),
    st.floats(-1, 1),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_over_tokens_it_is_the_discounted_sum_of_temporal_differences(values, reward, gamma, lam):
    targets = [*(gamma * value for value in values[1:]), reward]
    errors = [target - value for target, value in zip(targets, values, strict=True)]
    expected = [
        sum((gamma * lam) ** ahead * error for ahead, error in enumerate(errors[start:]))
        for start in range(len(values))
    ]
    found = gae(torch.tensor(values), torch.arange(len(values)), reward, gamma, lam)
    assert found.advantages.tolist() == pytest.approx(expected, abs=1e-5)


def test_what_is_undefined_is_zero():
    assert astuple(fit(VALUES, torch.ones(4))) == pytest.approx((0, 0.525, 0))
    assert astuple(fit(torch.zeros(4), VALUES)) == pytest.approx((0, 0.475, 0))
    assert astuple(fit(VALUES[:1], VALUES[1:2])) == pytest.approx((0, 0.3, 0))
