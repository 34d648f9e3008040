import pytest
import tiny

from mendgym.learn.collectors import DynamicCollector, EpisodeCollector
from mendgym.learn.replay import ReplayBuffer
from mendgym.learn.settings import DynamicSettings
from mendgym.learn.streams import TaskStream
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.position import Position

ROLLOUT = RolloutSettings(tasks_per_step=4, group_size=3, max_tokens=20)


@pytest.fixture
def episodes_of(tasks):
    def collector(model, **more):
        policy = tiny.policy_for(model, adapted=False)
        return EpisodeCollector(policy, TaskStream(tasks, 0), ROLLOUT, seed=0, **more)

    return collector


def test_more_is_drawn_until_the_batch_is_full(episodes_of, undecided_model):
    collector = DynamicCollector(episodes_of(undecided_model), DynamicSettings(max_rounds=30))
    groups = [group for step in range(4) for group in collector.collect(Position(step))]
    assert sum(not group.dropped for group in groups) == 4 * ROLLOUT.tasks_per_step < len(groups)
    assert all(group.dropped != group.informative for group in groups)


def test_only_pass_rates_in_range_are_kept(episodes_of, undecided_model):
    settings = DynamicSettings(max_rounds=30, min_pass_rate=0.5)
    groups = DynamicCollector(episodes_of(undecided_model), settings).collect(Position())
    assert [group.pass_rate for group in groups if not group.dropped] == [2 / 3] * 4
    assert any(group.dropped and group.informative for group in groups)


def test_drawing_ends_though_nothing_is_informative(episodes_of, random_model):
    groups = DynamicCollector(episodes_of(random_model), DynamicSettings()).collect(Position())
    assert [group.dropped for group in groups] == [True] * 3 * ROLLOUT.tasks_per_step


def test_a_guided_group_is_worth_keeping(episodes_of, random_model):
    collector = DynamicCollector(episodes_of(random_model, guided=True), DynamicSettings())
    assert [group.dropped for group in collector.collect(Position())] == [False] * 4


def test_a_success_is_replayed_only_where_all_now_fail(
    episodes_of, undecided_model, random_model, tmp_path
):
    replay, restored = ReplayBuffer(max_age=2), ReplayBuffer(max_age=2)
    able = episodes_of(undecided_model, replay=replay)
    earlier = able.collect(Position())
    replay.observe(earlier, step=1)
    assert not any(group.replayed for group in able.collect(Position()))

    replay.save(tmp_path)
    restored.restore(tmp_path)
    failing = episodes_of(random_model, replay=restored)
    later = failing.collect(Position())
    assert any(group.pass_rate for group in earlier)
    for old, new in zip(earlier, later, strict=True):
        assert new.pass_rate == 0
        assert new.informative == bool(new.replayed) == bool(old.pass_rate)
        assert not new.replayed or new.replayed.turns in [e.turns for e in old.fresh if e.solved]

    for step, remembered in ((2, True), (3, False)):
        restored.observe(later, step)
        assert any(group.replayed for group in failing.collect(Position())) == remembered


def test_a_task_drawn_twice_gets_new_episodes(episodes_of, random_model):
    groups = episodes_of(random_model).play(start=0, count=8, seed=0)
    assert len({each.turns for group in groups for each in group.trajectories}) == 8 * 3
