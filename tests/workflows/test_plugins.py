import subprocess
import sys
from pathlib import Path

import pytest
import tiny

import mendgym
from mendgym import InputError
from mendgym.core import plugins

ROOT = Path(__file__).parents[2]
WORDS, REVERSAL = ROOT / "examples/words.jsonl", f"{ROOT}/examples/reversal.py:Reversal"
BREVITY = f"{ROOT}/examples/brevity.py:brevity"


def command(*arguments, cwd):
    # -P leaves the working directory off the path, as the console script does.
    line = [sys.executable, "-P", "-m", "mendgym", *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def plugin(tmp_path):
    """Writes a file that defines `mine`, and gives its reference."""

    def write(source):
        (tmp_path / "mine.py").write_text(f"from mendgym import *\n{source}\n")
        return f"{tmp_path}/mine.py:mine"

    return write


@pytest.fixture
def answers(tmp_path):
    lines = [{"id": "was", "answer": "saw"}, {"id": "was", "answer": "was"}]
    return tiny.write_lines(tmp_path / "answers.jsonl", lines)


@pytest.mark.parametrize("example", ["reversal.py", "brevity.py"])
def test_the_examples_are_short(example):
    assert len((ROOT / "examples" / example).read_text().splitlines()) < 40


def test_the_example_environment_is_learnt_and_resumed_elsewhere(
    random_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    settings = [f"model.name={random_model}", f"run.dir={tmp_path / 'run'}", "run.steps=1"]
    settings += ["supervised.epochs=60", "supervised.learning_rate=1e-2"]
    mendgym.train("examples/reversal.yaml", settings)
    monkeypatch.chdir(tmp_path)
    assert mendgym.resume("run", ["run.steps=2"])["steps"] == 2
    assert mendgym.evaluate("run", WORDS, environment=REVERSAL)["solved"] == 4
    with pytest.raises(InputError, match="unknown kind 'reversal'"):
        mendgym.evaluate("run", WORDS)


def test_an_environment_also_grades_and_checks(answers):
    right, wrong = mendgym.grade(WORDS, answers, environment=REVERSAL)
    assert (right["solved"], right["reward"], wrong["solved"]) == (True, 1, False)
    assert wrong["feedback"] == "No. It begins with 's'."
    assert not any(mendgym.check_tasks(WORDS, cheats=True, environment=REVERSAL).values())


def test_the_example_reward_is_added_and_weighted(small_run, tmp_path, caplog):
    weights = "rewards.weights={brevity: 2, correct: 0.5, corect: 1}"
    mendgym.train(
        overrides=small_run("run", "run.steps=1", f"rewards.functions={BREVITY}", weights)
    )
    episodes = tiny.read_lines(tmp_path / "run/episodes/step-000001.jsonl")
    solved = next(episode for episode in episodes if episode["solved"])
    brevity = 0.2 * (1 - len(solved["messages"][-1]["content"]) / 400)
    assert solved["rewards"] == {"correct": 0.5, "brevity": pytest.approx(brevity)}
    assert tiny.read_lines(tmp_path / "run/metrics.jsonl")[0]["rewards"]["brevity"] > 0
    assert "no episode so far has a reward 'corect'" in caplog.text


def test_entry_points_name_kinds_and_rewards(small_run, tmp_path, answers, monkeypatch):
    installed = tmp_path / "site/mine-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[mendgym.environments]\nreversal = reversal:Reversal\n"
        "[mendgym.rewards]\nshort = brevity:brevity\n"
    )
    monkeypatch.syspath_prepend(installed.parent)
    monkeypatch.syspath_prepend(ROOT / "examples")
    plugins.registered.cache_clear()
    try:
        assert [line["solved"] for line in mendgym.grade(WORDS, answers)] == [True, False]
        mendgym.train(overrides=small_run("run", "run.steps=1", "rewards.functions=short"))
    finally:
        plugins.registered.cache_clear()
    assert "short" in tiny.read_lines(tmp_path / "run/metrics.jsonl")[0]["rewards"]


def test_an_exception_has_the_plugins_own_traceback_and_loses_nothing(small_run, tmp_path, plugin):
    plugin(
        "calls = []\n"
        "def helper():\n    return {}['absent']\n"
        "def mine(episode):\n    calls.append(1)\n    return helper() if len(calls) > 24 else 0"
    )
    settings = small_run("run", "run.steps=3", "rewards.functions=mine:mine", "eval.limit=0")
    failed = command("train", *settings, cwd=tmp_path)
    report = failed.stderr.partition("error: ")[2]
    assert failed.returncode == 2
    assert report.startswith("the plug-in mine:mine failed on")
    assert [line.split()[-1] for line in report.splitlines() if "File" in line] == [
        "mine",
        "helper",
    ]
    assert report.endswith("KeyError: 'absent'\n")
    assert "--resume" in failed.stderr
    assert [path.name for path in (tmp_path / "run/checkpoints").iterdir()] == ["step-000002"]


def test_a_plugin_can_void_an_episode(small_run, tmp_path, plugin):
    reference = plugin(
        "def mine(episode):\n"
        "    if episode.solved:\n        raise InfrastructureError('the judge is away')\n"
        "    return 0"
    )
    mendgym.train(overrides=small_run("run", "run.steps=1", f"rewards.functions={reference}"))
    (metrics,) = tiny.read_lines(tmp_path / "run/metrics.jsonl")
    assert (metrics["endings"]["infrastructure"] > 0, metrics["reward"]) == (True, 0)


@pytest.mark.parametrize("value", ["None", "float('nan')", "'1'"])
def test_a_reward_must_be_a_finite_number(small_run, plugin, value):
    reference = plugin(f"def mine(episode):\n    return {value}")
    with pytest.raises(InputError, match="not a finite number"):
        mendgym.train(overrides=small_run("run", f"rewards.functions={reference}"))


def environment(start="Observation('hello')", step="Outcome.of(True)"):
    return (
        "class mine:\n    def __init__(self, task, max_turns): pass\n"
        f"    def start(self): return {start}\n    def step(self, reply): return {step}"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (environment(start="'hello'"), r"start\(\) must return an Observation, not 'hello'"),
        (environment(start="Observation(3)"), "holds only text"),
        (environment(step="Outcome(True, 1.0)"), r"write Outcome\.of"),
        (environment(step="1.0"), r"step\(\) must return an Observation or an Outcome"),
        (environment(step="Outcome.of(True, speed=1e999)"), "not a finite number"),
        (environment(step="1 / 0"), r"(?s)in a step of .*mine\.py.*ZeroDivisionError"),
        (environment(step="__import__('sys').exit(0)"), "SystemExit"),
        ("import absent_module", r"(?s)on import.*line 2.*absent_module"),
        ("def mine(:", r"(?s)on import.*SyntaxError"),
        ("mine = 3", "not a function or a class"),
        ("def mines(): pass", "did you mean 'mines'"),
    ],
)
def test_a_faulty_environment_is_explained(plugin, answers, source, message):
    with pytest.raises(InputError, match=message):
        mendgym.grade(WORDS, answers, environment=plugin(source))


def test_a_field_reaches_the_plugin_whatever_its_name(plugin, answers, tmp_path):
    fields = dict.fromkeys(("label", "origin", "place", "schema", "copy"), "mine")
    line = {"id": "was", "kind": "any", "statement": ""} | fields
    source = environment(step="Outcome.of(True, repr(vars(self.task)))")
    reference = plugin(source.replace("pass", "self.task = task"))
    graded = mendgym.grade(tiny.write_lines(tmp_path / "t", [line]), answers, environment=reference)
    assert graded[0]["feedback"] == repr(line)


def test_the_environment_cannot_change_on_a_resume(small_run, tmp_path, plugin):
    reference = plugin(f"{environment()}\nother = mine")
    mendgym.train(overrides=small_run("run", "run.steps=1", f"tasks.environment={reference}"))
    with pytest.raises(InputError, match=r"tasks\.train has changed"):
        mendgym.resume(tmp_path / "run", [f"tasks.environment={tmp_path}/mine.py:other"])


def test_an_exception_in_validation_loses_no_step(small_run, tmp_path, plugin):
    reference = plugin(environment("Observation('hello', stop=list(' EST`'))", "1 / 0"))
    validation = f"tasks.validation={{source: {WORDS}, environment: '{reference}'}}"
    with pytest.raises(InputError, match="ZeroDivisionError"):
        mendgym.train(overrides=small_run("run", "run.steps=3", "eval.every=2", validation))
    assert [path.name for path in (tmp_path / "run/checkpoints").iterdir()] == ["step-000002"]
    assert mendgym.resume(tmp_path / "run", ["eval.every=null"])["steps"] == 3
    assert len(tiny.read_lines(tmp_path / "run/metrics.jsonl")) == 3


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("absent.module:name", "no module 'absent.module' is installed"),
        ("absent.py:name", "there is no file"),
        ("absent", "no plug-in 'absent' is registered"),
    ],
)
def test_a_missing_plugin_is_named(answers, reference, message):
    with pytest.raises(InputError, match=message):
        mendgym.grade(WORDS, answers, environment=reference)
