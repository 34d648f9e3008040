from dataclasses import replace

import pytest
import tiny
import torch

from mendgym.core.policy import Finish
from mendgym.core.trajectory import Ending, Trajectory
from mendgym.learn.collectors import Group, TaskStream
from mendgym.learn.demonstrations import from_reference
from mendgym.learn.learner import Learner
from mendgym.learn.settings import LearnSettings


@pytest.fixture
def group_of(random_model, tasks):
    """Makes a group of replies of unequal length, with the given rewards and finishes."""
    sampled = tiny.ask(tiny.policy_for(random_model), ["fix it"], samples=4, max_tokens=12)

    def group(rewards, finishes=(Finish.STOP,) * 4):
        turns = [
            replace(
                turn, sampled_ids=turn.sampled_ids[:n], logprobs=turn.logprobs[:n], finish=finish
            )
            for turn, n, finish in zip(sampled, (2, 12, 5, 9), finishes, strict=True)
        ]
        return Group(
            [
                Trajectory(tasks[0], (turn,), Ending.WRONG, {"correct": reward})
                for turn, reward in zip(turns, rewards, strict=True)
            ]
        )

    return group


def learn(model, groups, path="tree", **settings):
    """The update, the gradient that it used, and whether any weight moved."""
    policy = tiny.policy_for(model, path)
    weights = policy.trainable_weights().values()
    start = tiny.flat(weights)
    update = Learner(policy, LearnSettings(max_grad_norm=1e9, **settings), 1.0).update(groups, 1)
    gradient = tiny.flat(torch.zeros_like(w) if w.grad is None else w.grad for w in weights)
    return update, gradient, not torch.equal(start, tiny.flat(weights))


@pytest.mark.parametrize("path", ["tree", "plain"])
@pytest.mark.parametrize("budget", [1, 30, 70])
def test_every_micro_batch_split_gives_the_same_gradient(random_model, group_of, path, budget):
    groups = [group_of([1, 0, 0, 1]), group_of([0, 0, 1, 0])]
    _, whole, _ = learn(random_model, groups, "plain", micro_batch_tokens=10_000)
    update, split, moved = learn(random_model, groups, path, micro_batch_tokens=budget)
    torch.testing.assert_close(split, whole, atol=1e-5, rtol=1e-3)
    assert moved
    assert update.grad_norm == pytest.approx(whole.norm().item(), rel=1e-3)
    assert update.sampler_gap < 1e-4


def test_an_update_makes_the_rewarded_reply_likelier(random_model, group_of):
    policy, group = tiny.policy_for(random_model), group_of([0, 1, 0, 0])
    turns = [trajectory.turns[0] for trajectory in group.trajectories]
    before = torch.stack([scores.sum() for scores in tiny.scores_of(policy, turns)])
    Learner(policy, LearnSettings(), 1.0).update([group], 1)
    after = torch.stack([scores.sum() for scores in tiny.scores_of(policy, turns)])
    assert (after > before).tolist() == [False, True, False, False]


def test_tied_groups_cost_no_training_pass(random_model, group_of):
    update, _, moved = learn(random_model, [group_of([0.35] * 4), group_of([1] * 4)])
    assert (update.trained_tokens, update.applied, moved) == (0, False, False)


def test_tied_groups_still_count_in_the_batch(random_model, group_of):
    _, alone, _ = learn(random_model, [group_of([1, 0, 0, 1])])
    _, diluted, _ = learn(random_model, [group_of([1, 0, 0, 1]), group_of([0] * 4)])
    torch.testing.assert_close(diluted, alone / 2)


def test_the_penalty_weight_scales_only_the_worse_episodes(random_model, group_of):
    groups = [group_of([1, 0, 0, 0])]
    none, quarter, full = (learn(random_model, groups, penalty_weight=w) for w in (0, 0.25, 1))
    assert (none[0].trained_tokens, full[0].trained_tokens) == (2, 2 + 12 + 5 + 9)
    torch.testing.assert_close(quarter[1], none[1].lerp(full[1], 0.25), atol=1e-5, rtol=1e-3)


def test_training_ends_with_an_average_that_favours_later_steps(random_model, group_of):
    policy = tiny.policy_for(random_model)
    learner, visited = Learner(policy, LearnSettings(learning_rate=0.01), 1.0), []
    for step in (1, 2):
        learner.update([group_of([1, 0, 0, 1])], step)
        visited.append(tiny.flat(policy.trainable_weights().values()))
    learner.finish(2)
    kept = tiny.flat(policy.trainable_weights().values())
    torch.testing.assert_close(kept, (visited[0] + 6 * visited[1]) / 7)


def test_masked_tokens_are_not_in_the_denominator(random_model, group_of):
    group = group_of([1, 0, 0, 1], [Finish.STOP, Finish.LENGTH, Finish.STOP, Finish.STOP])
    all_masked = group_of([1, 0, 1, 0], [Finish.LENGTH] * 4)
    alone, gradient, _ = learn(random_model, [group], mask_truncated=True)
    padded, same, _ = learn(random_model, [group, all_masked], mask_truncated=True)
    assert alone.trained_tokens == padded.trained_tokens == 2 + 5 + 9
    assert torch.equal(gradient, same)


def test_a_fully_masked_batch_changes_nothing(random_model, group_of):
    group = group_of([1, 0, 1, 0], [Finish.LENGTH] * 4)
    update, _, moved = learn(random_model, [group], mask_truncated=True)
    assert (update.loss, update.finite, moved) == (0.0, True, False)


def test_a_step_that_is_not_finite_is_reported_and_never_applied(random_model, group_of):
    policy, groups = tiny.policy_for(random_model), [group_of([1, 0, 0, 1])]
    weights = list(policy.trainable_weights().values())
    learner, start = Learner(policy, LearnSettings(), 1.0), tiny.flat(weights)
    overflow = weights[0].register_hook(lambda gradient: gradient * torch.inf)
    update = learner.update(groups, 1)
    assert (update.finite, update.applied) == (False, False)
    assert torch.equal(tiny.flat(weights), start)

    overflow.remove()
    assert learner.update(groups, 2).applied
    assert tiny.flat(weights).isfinite().all()


def test_the_guided_share_is_measured_on_the_gradients(random_model, group_of, tasks):
    guided = Group((), from_reference(tasks[0], 1).turns(tiny.policy_for(random_model)))
    played = group_of([1, 0, 0, 0])
    updates = [learn(random_model, groups)[0] for groups in ([guided], [played], [guided, played])]
    imitation, reinforcement = (each.grad_norm * each.trained_tokens for each in updates[:2])
    expected = [1, 0, imitation / (imitation + reinforcement)]
    assert [each.guided_share for each in updates] == pytest.approx(expected, abs=1e-4)


def test_each_epoch_has_every_task_once_wherever_reading_starts(tasks):
    drawn = TaskStream(tasks, seed=3).take(0, 20)
    epochs = [tuple(task.id for task in drawn[start : start + 4]) for start in range(0, 20, 4)]
    assert all(sorted(epoch) == sorted(task.id for task in tasks) for epoch in epochs)
    assert len(set(epochs)) > 1
    assert TaskStream(tasks, seed=3).take(6, 7) == drawn[6:13]
