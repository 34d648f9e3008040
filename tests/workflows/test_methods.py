"""The optional parts of training, each through a whole run of a tiny model."""

import pytest
import tiny
from programs import DOUBLE

import mendgym
from mendgym import InputError
from mendgym.core.task_file import write_tasks

CRITIC = ("critic.enabled=true", "critic.learning_rate=5e-3")


@pytest.fixture
def train(small_run, tmp_path):
    """Gives the summary and the metrics."""

    def run(*overrides, name="run"):
        summary = mendgym.train(overrides=small_run(name, *overrides))
        return summary, tiny.read_lines(tmp_path / name / "metrics.jsonl")

    return run


def weights(run):
    return (run / "model/adapter_model.safetensors").read_bytes()


def test_a_model_learns_with_a_critic(train):
    pretraining = ("critic.pretrain=steps", "critic.pretrain_steps=30")
    summary, metrics = train(*CRITIC, *pretraining, "run.steps=20", "rollout.group_size=8")
    assert summary["after"]["solved"] > summary["before"]["solved"]
    assert metrics[0]["explained_variance"] > 0.02


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ("critic.pretrain=steps critic.pretrain_steps=2", 2),
        ("critic.pretrain=passes critic.pretrain_passes=3", 4),
        ("critic.pretrain=until_fit critic.pretrain_steps=3 critic.fit_correlation=0.999", 3),
    ],
)
def test_pretraining_moves_the_critic_alone(train, tmp_path, caplog, settings, steps):
    summary, _ = train(*CRITIC, "run.steps=0", *settings.split())
    train("run.steps=0", name="untrained")
    assert summary["critic"]["pretraining_steps"] == steps
    assert weights(tmp_path / "run") == weights(tmp_path / "untrained")
    assert ("did not fit" in caplog.text) == ("until_fit" in settings)

    mendgym.resume(tmp_path / "run", ["run.steps=1"])
    assert tiny.read_lines(tmp_path / "run/metrics.jsonl")[0]["value_correlation"] != 0
    with pytest.raises(InputError, match="pretraining cannot change"):
        mendgym.resume(tmp_path / "run", ["critic.pretrain_steps=9"])


def test_pretraining_until_fit_stops_at_the_first_step_that_fits(train, tmp_path):
    bars = ("critic.fit_explained_variance=0.05", "critic.fit_correlation=0.1")
    train(*CRITIC, "critic.pretrain=until_fit", "critic.pretrain_steps=99", "run.steps=0", *bars)
    mendgym.resume(tmp_path / "run")
    fitted = [
        line["explained_variance"] > 0.05 and abs(line["value_bias"]) < 0.1
        for line in tiny.read_lines(tmp_path / "run/critic/metrics.jsonl")
    ]
    assert fitted.index(True) == len(fitted) - 1


def test_a_critic_on_a_model_of_its_own(train, tokenizer, tmp_path):
    own = tiny.save(tiny.build_model(tokenizer, hidden_size=24), tokenizer, tmp_path / "own")
    _, metrics = train(*CRITIC, f"critic.model={own}", "run.steps=2", "rollout.group_size=1")
    assert metrics[1]["value_loss"] > 0

    foreign = tiny.build_tokenizer([])
    tiny.save(tiny.build_model(foreign), foreign, own)
    with pytest.raises(InputError, match="another vocabulary"):
        train(*CRITIC, f"critic.model={own}", name="refused")


def test_continuing_an_adapter_starts_at_zero_kl(train, tmp_path):
    train("run.steps=4", name="first")
    _, metrics = train(f"model.name={tmp_path / 'first'}", "learn.kl_weight=0.1", "run.steps=2")
    assert metrics[0]["kl"] == pytest.approx(0, abs=1e-7)
    assert metrics[1]["kl"] > 1e-5


def test_dynamic_sampling_without_signal_ends_and_says_why(train, random_model):
    summary, metrics = train(f"model.name={random_model}", "dynamic.enabled=true", "run.steps=2")
    assert [(line["dropped_groups"], line["applied"]) for line in metrics] == [(9, False)] * 2
    assert summary["episodes"] == 2 * 9 * 4
    assert "No signal" in summary["diagnosis"]


def test_a_mixture_of_kinds_has_figures_for_each_set(train, task_file, tmp_path):
    write_tasks(python := tmp_path / "double.jsonl", [DOUBLE])
    sql = f"{{source: {task_file}, weight: 2, name: sql, difficulties: easy, limit: 1}}"
    mixed = (f"tasks.train=[{sql}, {python}]", f"tasks.eval=[{task_file}, {python}]")
    summary, metrics = train(*mixed, "run.steps=2")
    for line in metrics:
        groups = {name: each["groups"] for name, each in line["by_set"].items()}
        assert groups == {"double": 1, "sql": 2}
    assert {name: each["tasks"] for name, each in summary["after"]["by_set"].items()} == {
        "double": 1,
        "pets": 4,
    }
    played = {line["id"] for line in tiny.read_lines(tmp_path / "run/episodes/step-000001.jsonl")}
    assert played - {f"double/{DOUBLE.id}"} in ({"sql/keyword"}, {"sql/table"})
    with pytest.raises(InputError, match=r"tasks\.train has changed"):
        mendgym.resume(tmp_path / "run", [mixed[0].replace("weight: 2", "weight: 3")])


def test_filters_choose_the_training_tasks_only(train, tmp_path):
    summary, _ = train("tasks.families=table,aggregate", "tasks.difficulties=hard", "run.steps=1")
    played = tiny.read_lines(tmp_path / "run/episodes/step-000001.jsonl")
    assert ({line["id"] for line in played}, summary["after"]["tasks"]) == ({"aggregate"}, 4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("tasks.families=tabel", "did you mean 'table'"),
        ("tasks.families=table tasks.difficulties=hard", "no task of .* has both"),
        ("curriculum.by=difficulty curriculum.levels=easy", "not in curriculum.levels"),
    ],
)
def test_mistakes_in_choosing_tasks_leave_no_folder(train, tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        train(*overrides.split())
    assert not (tmp_path / "run").exists()


def test_the_model_is_the_one_that_did_best_on_validation(train, other_task_file, tmp_path):
    settings = (f"tasks.validation={other_task_file}", "eval.every=2", "rollout.group_size=8")
    train(*settings, "run.steps=10", "learn.average_weights=false")
    best = mendgym.resume(tmp_path / "run")["best"]
    kept = weights(tmp_path / "run")
    ruined = mendgym.resume(tmp_path / "run", ["run.steps=13", "learn.learning_rate=10"])
    rates = [line["validation_rate"] for line in tiny.read_lines(tmp_path / "run/metrics.jsonl")]
    assert rates[::2] == [None] * 7
    assert best["rate"] == max(rates[1::2]) == rates[best["step"] - 1] > rates[11]
    assert (ruined["best"], weights(tmp_path / "run")) == (best, kept)
    assert mendgym.evaluate(tmp_path / "run", other_task_file)["rate"] == best["rate"]


def test_validating_changes_no_training(train, other_task_file, tmp_path):
    watching = (f"tasks.validation={other_task_file}", "eval.every=1", "eval.keep_best=false")
    train("run.steps=3", *watching)
    train("run.steps=3", name="unwatched")
    assert weights(tmp_path / "run") == weights(tmp_path / "unwatched")


def test_a_copy_of_the_test_split_is_no_validation_split(train, tmp_path):
    copy = tiny.write_lines(tmp_path / "copy.jsonl", tiny.TASK_LINES[:2])
    with pytest.raises(InputError, match=r"2 tasks of tasks\.validation share an origin"):
        train(f"tasks.validation={copy}", "eval.every=1")


def test_the_latest_checkpoints_are_kept(train, tmp_path):
    train("run.steps=4", "run.checkpoint_seconds=0", "run.keep_checkpoints=2")
    kept = sorted(path.name for path in (tmp_path / "run/checkpoints").iterdir())
    assert kept == ["step-000003", "step-000004"]
