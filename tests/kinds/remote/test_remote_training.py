from contextlib import ExitStack

import pytest
import tiny
from programs import DOUBLE
from servers import serve_command, serving, unused_url

import mendgym
from mendgym.core.blocking import wait_for
from mendgym.core.task_file import write_tasks
from mendgym.kinds.math.task import MathTask
from mendgym.kinds.registry import kind_of, load_tasks
from mendgym.server.guard import Guard


def episodes(run):
    return [tiny.read_lines(path) for path in sorted((run / "episodes").glob("step-*"))]


@pytest.mark.parametrize("turns", [1, 2])
def test_training_through_the_server_is_training_in_process(small_run, task_file, tmp_path, turns):
    settings = ("run.steps=3", f"rollout.max_turns={turns}")
    local = mendgym.train(overrides=small_run("local", *settings))
    with serving(task_file) as server:
        urls = (f"tasks.train={server.url}", f"tasks.eval={server.url}/?set=pets")
        remote = mendgym.train(overrides=small_run("remote", *settings, *urls))
    assert episodes(tmp_path / "remote") == episodes(tmp_path / "local")
    assert all(remote[key] == local[key] for key in ("before", "after", "difference", "overlap"))


def test_every_kind_is_graded_as_it_is_locally(tmp_path):
    tasks = [DOUBLE, MathTask(id="sum", statement="1 + 1?", reference="2")]
    write_tasks(path := tmp_path / "mixed.jsonl", tasks)
    lines = [{"id": t.id, "answer": a} for t in tasks for a in (kind_of(t).reference_reply(t), "3")]
    answers = tiny.write_lines(tmp_path / "answers.jsonl", lines)
    with serving(path) as server:
        assert mendgym.grade(server.url, answers) == mendgym.grade(path, answers)


def test_an_episode_that_loses_its_session_is_replayed(task_file):
    with serving(task_file, sessions=1, grace_seconds=0) as server:
        task = load_tasks(server.url)[0]
        environment = kind_of(task).environment(task, 3)
        wait_for(environment.start())
        wait_for(environment.step("SELECT 1"))
        server.post("/reset")
        outcome = wait_for(environment.step("SELECT name FROM pets"))
    assert outcome.rewards == pytest.approx({"correct": 1, "promptness": 0.2 / 3})


def test_a_restart_costs_no_episode_and_an_outage_ends_with_a_checkpoint(
    small_run, task_file, tmp_path, monkeypatch
):
    settings = ("run.steps=4", "rollout.max_turns=2", "eval.limit=0")
    mendgym.train(overrides=small_run("local", *settings))
    with ExitStack() as stack:
        server = stack.enter_context(serve_command("--tasks", task_file))
        port = server.url.rpartition(":")[2]

        def disturb(progress):
            nonlocal server
            if progress.metrics.step in (1, 3):
                server.kill()
                server.wait()
            if progress.metrics.step == 1:
                server = stack.enter_context(serve_command("--tasks", task_file, "--port", port))
            if progress.metrics.step == 3:
                monkeypatch.setenv("MENDGYM_PATIENCE_SECONDS", "0.3")

        overrides = small_run("remote", *settings, f"tasks.train={server.url}")
        with pytest.raises(mendgym.InfrastructureError, match="every episode failed"):
            mendgym.train(overrides=overrides, on_step=disturb)
        assert (tmp_path / "remote/checkpoints/step-000003").is_dir()
    with serving(task_file) as elsewhere:
        mendgym.resume(tmp_path / "remote", [f"tasks.train={elsewhere.url}"])
    assert episodes(tmp_path / "remote") == episodes(tmp_path / "local")


def test_mistaken_urls_are_explained(task_file):
    with serving(task_file) as server:
        for url, message in {
            unused_url(): "start it with: mendgym serve",
            f"{server.url}?set=nope": "unknown set 'nope'; choose from .*pets",
            f"{server.url}/elsewhere": "no OpenEnv server",
            "http://me:secret@127.0.0.1": "may not hold a password",
            f"{server.url}/\x01": "control character",
            "http://127.0.0.1:port": "cannot use the URL",
        }.items():
            with pytest.raises(mendgym.InputError, match=message):
                load_tasks(url)


def test_too_many_turns_is_the_users_mistake_and_not_an_outage(task_file):
    with serving(task_file, steps=2) as server:
        task = load_tasks(server.url)[0]
        with pytest.raises(mendgym.InputError, match="limit of 2 steps"):
            wait_for(kind_of(task).environment(task, 3).start())


def test_a_server_that_asks_for_no_token_is_not_sent_one(task_file, monkeypatch):
    sent = []
    monkeypatch.setattr(Guard, "_admit", lambda _, headers, path: sent.append((path, headers)))
    monkeypatch.setenv("MENDGYM_TOKEN", "sesame")
    with serving(task_file) as server:
        task = load_tasks(server.url)[0]
        assert kind_of(task).grade(task, "SELECT name FROM pets").solved
    assert {path for path, _ in sent} == {"/metadata", "/tasks", "/ws"}
    assert "sesame" not in str(sent)
