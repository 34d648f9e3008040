from dataclasses import replace

import pytest
import tiny
import torch

from mendgym.learn.credit import rank
from mendgym.learn.critic import Critic
from mendgym.learn.group import Group
from mendgym.learn.settings import CriticSettings, LearnSettings


def critic_of(policy, budget=384, **settings):
    settings = CriticSettings(**{"enabled": True, "learning_rate": 0.01} | settings)
    return Critic(policy.twin(), settings, LearnSettings(micro_batch_tokens=budget))


def ranked(*groups):
    return rank(groups)


def test_an_untrained_critic_predicts_zero(random_model, group_of):
    critic = critic_of(tiny.policy_for(random_model))
    advantages, update = critic.update(ranked(group_of([1, 0, 0, 1])))
    assert [each.tolist() for each in advantages] == [[1] * 2, [0] * 12, [0] * 5, [1] * 9]
    assert (update.loss, update.fit.bias) == pytest.approx((0.5 * 11 / 28, 11 / 28))


def test_it_learns_the_returns_and_leaves_the_policy_alone(random_model, group_of):
    policy, episodes = tiny.policy_for(random_model), ranked(group_of([1, 0, 0, 1]))
    critic, turns = critic_of(policy), [each.turns[0] for each in episodes]
    before = tiny.flat(tiny.scores_of(policy, turns))
    advantages, update = [critic.update(episodes) for _ in range(60)][-1]
    assert update.fit.explained_variance > 0.7
    assert torch.equal(tiny.flat(tiny.scores_of(policy, turns)), before)
    # It cannot see the token that it values, so the first one has the same value in every reply.
    first_values = [reward - each[0] for reward, each in zip([1, 0, 0, 1], advantages, strict=True)]
    assert first_values == pytest.approx([0.5] * 4, abs=0.15)
    assert max(first_values) - min(first_values) < 1e-5


def test_a_twin_shares_the_base_weights_and_no_trained_one(random_model):
    policy = tiny.policy_for(random_model)
    twin = policy.twin()
    own, its = (set(map(id, each._model.parameters())) for each in (policy, twin))
    assert own - its == set(map(id, policy.trainable_weights().values()))
    twin.freeze_all_but_last(1)
    assert 2 * len(twin.trainable_weights()) == len(policy.trainable_weights())
    assert all("layers.1." in name for name in twin.trainable_weights())


@pytest.mark.parametrize(("path", "budget"), [("tree", 1), ("tree", 384), ("plain", 30)])
def test_every_path_and_micro_batch_gives_the_same_values(random_model, group_of, path, budget):
    def third_advantages(path, budget):
        critic = critic_of(tiny.policy_for(random_model, path), budget, learning_rate=1e-3)
        updates = [critic.update(ranked(group_of([1, 0, 0.5, 1]))) for _ in range(3)]
        return torch.cat(updates[-1][0])

    expected = third_advantages("plain", 10_000)
    torch.testing.assert_close(third_advantages(path, budget), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("over", "expected"),
    [("turn", [0.5] * 2 + [1] * 5), ("token", [0.5**n for n in range(6, -1, -1)])],
)
def test_credit_fades_by_turn_or_by_token(random_model, group_of, over, expected):
    first, _, second, _ = group_of([1, 0, 1, 0]).trajectories
    episode = replace(first, turns=first.turns + second.turns)
    critic = critic_of(tiny.policy_for(random_model), gae_over=over, gae_lambda=0.5)
    (advantages,), _ = critic.update(ranked(Group([episode])))
    assert advantages.tolist() == pytest.approx(expected)


def test_tokens_decided_together_share_a_step(random_model, group_of):
    episode = group_of([1] * 4).trajectories[2]
    episode = replace(episode, turns=(replace(episode.turns[0], step_map=(1, 0, 2, 2, 0)),))
    critic = critic_of(tiny.policy_for(random_model), gae_gamma=0.5)
    (advantages,), _ = critic.update(ranked(Group([episode])))
    assert advantages.tolist() == [0.5, 0.25, 1, 1, 0.25]


def test_a_step_in_which_all_tie_teaches_only_the_critic(random_model, group_of):
    advantages, update = critic_of(tiny.policy_for(random_model)).update(ranked(group_of([1] * 4)))
    assert (torch.cat(advantages).any(), update.loss) == (False, pytest.approx(0.5))


def test_it_can_predict_the_normalised_reward(random_model, group_of):
    critic = critic_of(tiny.policy_for(random_model), predicts="advantage")
    advantages, _ = critic.update(ranked(group_of([1, 0, 0, 0])))
    assert [each[0] for each in advantages] == pytest.approx([1.5, -0.5, -0.5, -0.5])


def test_a_replayed_success_is_credited_but_not_learnt_from(random_model, group_of):
    group = replace(group_of([0] * 4), replayed=group_of([1] * 4).trajectories[0])
    advantages, update = critic_of(tiny.policy_for(random_model)).update(ranked(group))
    assert (advantages[-1].tolist(), update.loss, update.fit.bias) == ([1, 1], 0, 0)


def test_the_clip_restrains_later_updates_of_a_batch(random_model, group_of):
    def bias_left(clip):
        settings = {"updates_per_batch": 12, "clip": clip, "learning_rate": 1e-3}
        critic = critic_of(tiny.policy_for(random_model), **settings)
        return [critic.update(ranked(group_of([1] * 4))) for _ in range(2)][-1][1].fit.bias

    assert bias_left(0.001) > bias_left(10) + 0.05
