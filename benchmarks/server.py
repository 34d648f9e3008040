"""Holds many sessions open on `mendgym serve` through many episodes, and checks every verdict.

Half of the clients use WebSockets. The others use HTTP, with a new session for each episode, and
never close one. Some answers run until a limit stops them. It exits 1 on a wrong verdict, an
unexpected status or growing memory.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx
import psutil
from websockets.asyncio.client import ClientConnection, connect

from mendgym.core.statistics import percentiles
from mendgym.core.task import Task
from mendgym.kinds.registry import kind_of, load_tasks

ENDLESS = {
    "sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
    "python": "while True: pass",
}
SLEEPER = "import time; time.sleep(999)"
GROWTH_ALLOWED = 1.1


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, list[float]] = field(
        default_factory=lambda: {"reset": [], "step": [], "health": []}
    )
    megabytes: list[int] = field(default_factory=list)


def episodes(count: int) -> Iterator[tuple[Task, str, bool]]:
    """A task, an answer, and whether that answer is right."""
    randomness, sets = random.Random(0), [load_tasks(f"{kind}-train")[:200] for kind in ENDLESS]
    for _ in range(count):
        task, luck = randomness.choice(randomness.choice(sets)), randomness.random()
        if luck < 0.02:
            yield (
                task,
                SLEEPER if luck < 0.001 and task.kind == "python" else ENDLESS[task.kind],
                False,
            )
        elif luck < 0.5:
            yield task, task.broken, False
        else:  # The comment makes it a new answer, which no cache has seen.
            comment = f"{'--' if task.kind == 'sql' else '#'} {luck}"
            right = (
                kind_of(task).reference_reply(task).replace("SELECT", "select", task.kind == "sql")
            )
            yield task, f"{right.removesuffix('```')}{comment}\n```", True


async def by_socket(socket: ClientConnection, kind: str, data: Any, _: str) -> Any:
    await socket.send(json.dumps({"type": kind, "data": data}))
    reply = json.loads(await socket.recv())
    return reply["data"] if reply["type"] == "observation" else reply["data"]["code"]


async def by_http(http: httpx.AsyncClient, kind: str, data: Any, session: str) -> Any:
    response = await http.post(f"/{kind}", json=data, headers={"x-session-id": session})
    return response.json() if response.is_success else f"status {response.status_code}"


async def client(url: str, number: int, work: Iterator[Any], tally: Tally) -> None:
    if number % 2:
        ask, link = by_socket, connect(f"ws{url[4:]}/ws", proxy=None, open_timeout=120)
    else:
        ask, link = by_http, httpx.AsyncClient(base_url=url, timeout=120, trust_env=False)
    async with link as opened:
        for episode, (task, answer, right) in work:
            for kind, data in (("reset", {"task_id": task.id}), ("step", {"text": answer})):
                started = time.perf_counter()
                result = await ask(opened, kind, data, str(episode))
                tally.seconds[kind].append(time.perf_counter() - started)
                if isinstance(result, str):
                    tally.counts[result] += 1
                    break
            else:
                seen = result["observation"]
                is_right = (seen["task_id"], seen["solved"]) == (task.id, right)
                tally.counts["right verdicts" if is_right else "wrong verdicts"] += 1


async def watch(url: str, server: psutil.Process, total: int, tally: Tally) -> None:
    async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as http:
        while len(tally.megabytes) < 10:
            started = time.perf_counter()
            (await http.get("/health")).raise_for_status()
            tally.seconds["health"].append(time.perf_counter() - started)
            if 10 * tally.counts.total() >= total * (len(tally.megabytes) + 1):
                tally.megabytes.append(server.memory_info().rss // 10**6)
            await asyncio.sleep(0.05)


async def load(url: str, server: psutil.Process, options: argparse.Namespace) -> Tally:
    tally, work = Tally(), enumerate(episodes(options.episodes))
    clients = (client(url, number, work, tally) for number in range(options.sessions))
    await asyncio.gather(watch(url, server, options.episodes, tally), *clients)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--episodes", type=int, default=10_000)
    options = parser.parse_args()
    # Few enough for abandoned sessions to fill the server early, so that memory must then be flat.
    command = [sys.executable, "-m", "mendgym", "serve", "--port=0", "--max-sessions=500"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            started = time.perf_counter()
            tally = asyncio.run(load(url, psutil.Process(server.pid), options))
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
            print(server.stderr.read(), file=sys.stderr, end="")
    print(f"{options.episodes / seconds:.1f} episodes a second; {dict(tally.counts)}")
    for name, times in tally.seconds.items():
        spread = ", ".join(f"{rank} {1000 * s:.0f}" for rank, s in percentiles(times).items())
        print(f"{name}, in ms: {spread}, longest {1000 * max(times):.0f}")
    print(f"the server's memory in MB, at each tenth: {tally.megabytes}")
    is_flat = tally.megabytes[-1] <= GROWTH_ALLOWED * tally.megabytes[2]
    sys.exit(0 if is_flat and tally.counts["right verdicts"] == options.episodes else 1)


if __name__ == "__main__":
    main()
