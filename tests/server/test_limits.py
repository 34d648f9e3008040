import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
import tiny
from servers import serve_command, serving
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import mendgym

GATED = """
import os, time
import mendgym

class Gated(mendgym.Environment):
    def __init__(self, task, max_turns):
        self.folder = task.folder

    def start(self):
        return mendgym.Observation("go")

    def step(self, reply):
        if reply == "crash":
            raise mendgym.InfrastructureError("worker lost")
        if reply == "bug":
            raise KeyError("the secret answer")
        open(f"{self.folder}/entered", "w").close()
        while not os.path.exists(f"{self.folder}/open"):
            time.sleep(0.01)
        return mendgym.Outcome.of(True)
"""


def reset(client, session):
    return client.post("/reset", json={"episode_id": session, "max_turns": 1})


def step(client, session, text):
    return client.post("/step", json={"episode_id": session, "text": text})


def socket_to(client, **options):
    return connect(f"ws{client.url.removeprefix('http')}/ws", proxy=None, **options)


def ask(socket, message):
    socket.send(message if isinstance(message, str) else json.dumps(message))
    return json.loads(socket.recv(30))


@pytest.fixture
def gated(tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    line = {"id": "a", "kind": "gated", "statement": "", "folder": str(tmp_path)}
    tasks = tiny.write_lines(tmp_path / "gated.jsonl", [line])
    with serving(tasks, environment=f"{tmp_path}/gated.py:Gated", waiting=1) as client:
        yield client


def test_health_answers_and_overload_is_refused_while_an_answer_blocks(gated, tmp_path):
    reset(gated, "slow")
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(step, gated, "slow", "wait")
        while not (tmp_path / "entered").exists():
            time.sleep(0.01)
        health, refused = gated.get("/health"), reset(gated, "other")
        (tmp_path / "open").touch()
    assert health.json() == {"status": "healthy"}
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert slow.result().json()["reward"] == 1


def test_a_failure_is_never_a_reward_and_a_traceback_stays_on_the_server(gated):
    reset(gated, "a")
    crashed, faulty = step(gated, "a", "crash"), step(gated, "a", "bug")
    assert (crashed.status_code, faulty.status_code) == (503, 409)
    assert "reward" not in crashed.json()
    assert "secret" not in faulty.text


def test_a_full_server_refuses_until_a_session_is_over(task_file):
    with serving(task_file, sessions=2, grace_seconds=600) as client:
        responses = [reset(client, name) for name in "abc"]
        assert [each.status_code for each in responses] == [200, 200, 429]
        assert responses[2].headers["Retry-After"]
        with socket_to(client) as socket:
            assert json.loads(socket.recv(30))["data"]["code"] == "CAPACITY_REACHED"
        step(client, "b", "SELECT 1")
        assert reset(client, "c").is_success
        assert step(client, "a", "SELECT 1").is_success


def test_clients_that_never_close_do_not_lock_others_out(task_file):
    with serving(task_file, sessions=2, grace_seconds=0) as client, socket_to(client) as silent:
        assert ask(silent, {"type": "reset"})["type"] == "observation"
        assert all(reset(client, str(number)).is_success for number in range(20))
        assert client.get("/metadata").json()["sessions"] == 2
        with pytest.raises(ConnectionClosed):
            silent.recv(30)


def test_idle_sessions_expire_with_no_other_traffic(task_file):
    with serving(task_file, idle_seconds=0.2) as client:
        reset(client, "gone")
        with socket_to(client) as silent, pytest.raises(ConnectionClosed):
            silent.recv(30)
        assert "expired" in step(client, "gone", "SELECT 1").json()["detail"]


def test_the_websocket_names_each_mistake_and_goes_on(task_file):
    with serving(task_file) as client, socket_to(client) as socket:
        mistakes = ["{", "[]", {"type": "step", "data": {"text": "x"}}, {"type": "step", "data": 5}]
        assert [ask(socket, each)["data"]["code"] for each in mistakes] == [
            *("INVALID_JSON", "UNKNOWN_TYPE", "SESSION_ERROR", "VALIDATION_ERROR")
        ]
        ask(socket, {"type": "reset", "data": {"task_id": "table"}})
        assert ask(socket, {"type": "step", "data": {"text": "SELECT age FROM pets"}})["data"][
            "done"
        ]


def test_bodies_and_steps_are_limited(task_file):
    with serving(task_file, body_bytes=1000, steps=2) as client:
        assert step(client, "a", "x" * 1000).status_code == 413
        assert client.post("/step", content=iter([b" " * 600] * 2)).status_code == 413
        assert "limit of 2" in client.post("/reset", json={"max_turns": 3}).json()["detail"]
        client.post("/reset", json={"episode_id": "a"})
        look = {"episode_id": "a", "action_type": "inspect_error"}
        assert [client.post("/step", json=look).status_code for _ in range(3)] == [200, 200, 400]


def test_a_web_page_cannot_drive_a_loopback_server(task_file):
    with serving(task_file) as client:
        for headers in (
            {"Host": "page.example"},
            {"Origin": "http://page.example"},
            {"Origin": "null"},
        ):
            assert client.post("/reset", headers=headers).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            socket_to(client, origin="http://localhost:3000")
        assert client.post("/reset", headers={"Host": "[::1]:7860"}).is_success


def test_checking_a_servers_tasks_says_how_little_it_shows(task_file, caplog):
    with serving(task_file) as client:
        mendgym.check_tasks(client.url)
    assert "No reference or broken version is checked" in caplog.text


def test_a_token_guards_all_but_health(task_file, monkeypatch):
    with serving(task_file, token="sesame") as client:
        assert client.get("/health").is_success
        for given in ("", "Bearer sesam"):
            assert client.get("/tasks", headers={"Authorization": given}).status_code == 401
        with pytest.raises(InvalidStatus, match="401"):
            socket_to(client)
        with pytest.raises(mendgym.InputError, match="MENDGYM_TOKEN"):
            mendgym.check_tasks(client.url)
        monkeypatch.setenv("MENDGYM_TOKEN", "sesame")
        assert not any(mendgym.check_tasks(client.url, cheats=True).values())


def test_what_cannot_be_served_is_refused_at_the_start(task_file, other_task_file, monkeypatch):
    monkeypatch.delenv("MENDGYM_TOKEN", raising=False)
    with pytest.raises(mendgym.InputError, match="MENDGYM_TOKEN"):
        mendgym.serve(task_file, host="0.0.0.0")
    with pytest.raises(mendgym.InputError, match="already used"):
        mendgym.serve([task_file, other_task_file], port=0)
    with serving(task_file) as client, pytest.raises(mendgym.InputError, match="cannot listen"):
        mendgym.serve(task_file, port=client.base_url.port)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_the_builtin_sets_and_shuts_down_cleanly(number):
    with serve_command() as server:
        body = {"task_id": "python-train", "seed": 1}
        assert httpx.post(f"{server.url}/reset", json=body, trust_env=False, timeout=60).json()[
            "buggy_code"
        ]
        workers = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(number)
        assert server.wait(60) == 0
        assert "Traceback" not in server.stderr.read()
    assert workers
    assert not psutil.wait_procs(workers, 30)[1]
