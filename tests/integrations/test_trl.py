import runpy
from pathlib import Path

import pytest
import tiny
from servers import serving
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen3_chat_template

from mendgym.integrations.trl import dataset, environment_factory, reward_func

EXAMPLE = Path(__file__).parents[2] / "examples/with_trl.py"


def test_the_example_trains_two_steps(undecided_model, task_file, capsys):
    runpy.run_path(str(EXAMPLE))["main"](str(undecided_model), str(task_file))
    assert capsys.readouterr().out.count("rewards/mendgym/mean") == 2


def test_rewards_are_the_graders_and_a_failure_is_none(task_file, monkeypatch):
    assert dataset(task_file).column_names == ["prompt", "task_id"]
    completions = ["SELECT age FROM pets", [{"role": "assistant", "content": "SELECT 1"}]]
    with serving(task_file) as server:
        reward = reward_func(server.url)
        assert reward(completions=completions, task_id=["table"] * 2, prompts=[]) == [1, 0]
    monkeypatch.setenv("MENDGYM_PATIENCE_SECONDS", "0")
    assert reward(completions=completions, task_id=["table"] * 2) == [None, None]


def test_an_environment_is_reused_and_pays_once(task_file):
    environment = environment_factory(task_file, max_turns=2)()
    environment.reset(task_id="table", prompt=[])
    assert "Turns left: 1" in environment.submit("SELECT 1")
    assert environment.submit("SELECT age FROM pets") == "The query is correct."
    assert environment.submit("SELECT 1") == "The episode is over."
    assert environment.get_reward() == 1
    environment.reset(task_id="keyword")
    assert environment.get_reward() == 0


@pytest.mark.parametrize("answer", [42, None, ["SELECT 1"]])
def test_an_answer_that_is_not_text_is_graded_and_does_not_void_the_episode(task_file, answer):
    environment = environment_factory(task_file, max_turns=1)()
    environment.reset(task_id="table")
    environment.submit(answer)
    assert environment.get_reward() == 0


@pytest.mark.filterwarnings("ignore:You are using 'environment_factory'")
def test_the_trainer_takes_the_environment_and_offers_its_one_tool(tasks, task_file, tmp_path):
    tokenizer = tiny.build_tokenizer(tasks)
    tokenizer.chat_template = qwen3_chat_template
    model = tiny.build_model(tokenizer, max_position_embeddings=4096)
    sizes = {"num_generations": 2, "per_device_train_batch_size": 2, "max_completion_length": 4}
    trainer = GRPOTrainer(
        str(tiny.save(model, tokenizer, tmp_path / "model")),
        args=GRPOConfig(tmp_path, max_steps=1, use_cpu=True, bf16=False, report_to="none", **sizes),
        train_dataset=dataset(task_file, max_turns=3),
        environment_factory=environment_factory(task_file),
    )
    trainer.train()
    assert [tool.__name__ for tool in trainer.tools] == ["submit"]
    assert trainer.state.log_history[-1]["rewards/Repair/mean"] == 0
