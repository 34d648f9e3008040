import tiny
from repositories import diff, line, mended

import mendgym


def test_the_recipe_runs_both_stages_and_counts_malformed_calls(tokenizer, tmp_path):
    model = tiny.build_model(tokenizer, max_position_embeddings=2048)
    tasks = tiny.write_lines(tmp_path / "tasks.jsonl", [line(reference=diff(mended()))])
    summary = mendgym.train(
        "migration",
        [
            f"run.dir={tmp_path / 'run'}",
            f"model.name={tiny.save(model, tokenizer, tmp_path / 'model')}",
            *(f"tasks.{split}={tasks}" for split in ("train", "eval")),
            *["supervised.epochs=1", "run.steps=1", "rollout.tasks_per_step=1"],
            *["rollout.group_size=2", "rollout.max_tokens=8"],
        ],
    )
    assert (summary["supervised"]["examples"], summary["episodes"]) == (1, 2)
    (episodes,) = (tmp_path / "run/episodes").glob("after*")
    assert {"diff", "malformed_calls"} <= tiny.read_lines(episodes)[0].keys()
