"""Starts a real Ollama and a real llama-server on loopback, and runs `eval` and `collect` on each.

conda-forge has both. Give each a prefix of its own, since Ollama crashes in a shared one:

    micromamba create -p ./ollama -c conda-forge 'ollama=*=cpu*'
    micromamba create -p ./llama -c conda-forge 'llama.cpp=*=cpu*'
    python benchmarks/model_servers.py ./ollama/bin/ollama ./llama/bin/llama-server
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import snapshot_download

from mendgym.core.policy import Sampling
from mendgym.policies.remote.apis import APIS
from mendgym.policies.settings import ModelSettings, ServedSettings

NAME, CONTEXT = "smol", 2048
RECORDINGS = Path(__file__).parents[1] / "tests/model_server.json"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: list[Any], ready: str, log: Path, **variables: str) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=os.environ | variables, stdout=output, stderr=output
        )
    try:
        while not answers(ready):
            if process.poll() is not None:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()


def answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def exercise(api: str, url: str, folder: Path, tasks: int) -> None:
    model = ["--model", f"{api}:{NAME}", "--base-url", url]
    limits = [f"--limit={tasks}", "--max-tokens=128", f"--context-size={CONTEXT}"]
    evaluation = ["eval", *model, "--tasks=sql-validation", *limits, "--json"]
    settings = ["rollout.max_tokens=128", f"served.context_size={CONTEXT}"]
    collection = ["collect", *model, f"--episodes={tasks}", f"--output={folder / api}", *settings]
    commands = {"eval": evaluation, "eval again": evaluation, "collect": [*collection, "--json"]}
    agent = ["--tasks=migration-validation", "--limit=2", "--max-turns=3"]
    commands["eval of an agent"] = [*evaluation, *agent]
    if api == "openai":  # The template that Ollama guesses for this model cannot continue a reply.
        commands["eval --prefill"] = [*evaluation, "--prefill"]
    for title, arguments in commands.items():
        started = time.perf_counter()
        variables = os.environ | {"MENDGYM_CACHE": str(folder)}
        printed = subprocess.check_output(
            [sys.executable, "-m", "mendgym", *arguments], env=variables
        )
        figures = {
            k: v for k, v in json.loads(printed).items() if k in ("endings", "latency_seconds")
        }
        print(f"{api} {title}: {time.perf_counter() - started:.1f} s, {figures}", flush=True)


def record(api: str, url: str, missing_from: str) -> dict[str, Any]:
    """`missing_from` is Ollama's address: llama-server answers to any model's name."""

    def ask(text: str, tokens: int, model: str = NAME, at: str = url) -> httpx.Response:
        client = APIS[api](model, ServedSettings(base_url=at, context_size=CONTEXT))
        body = client.request((), Sampling(tokens, 0.0), 0)
        body["messages"] = [{"role": "user", "content": text}]
        return httpx.post(
            client.base_url + client.chat_path, json=body, timeout=300, trust_env=False
        )

    own = APIS[api](NAME, ServedSettings(base_url=url))
    responses = {
        "models": httpx.get(own.base_url + own.models_path, trust_env=False),
        "finished": ask("What is the capital of France?", 200),
        "cut_short": ask("Tell a long story.", 4),
        "overflow": ask("word " * 2 * CONTEXT, 4),
        "no_model": ask("Hello.", 4, "absent", missing_from),
    }
    return {name: {"status": r.status_code, "body": r.json()} for name, r in responses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("ollama")
    parser.add_argument("llama_server")
    parser.add_argument("--model", default=ModelSettings().name)
    parser.add_argument("--tasks", type=int, default=16)
    parser.add_argument("--record", action="store_true", help="renew the tests' recorded replies")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, ports = Path(scratch), (free_port(), free_port())
        urls = {api: f"http://127.0.0.1:{port}" for api, port in zip(APIS, ports, strict=True)}
        files = snapshot_download(
            options.model, allow_patterns=["*.json", "*.safetensors", "*.txt"]
        )
        shutil.copytree(files, folder / "model")  # Ollama refuses the cache's links.
        (folder / "Modelfile").write_text("FROM ./model\n")
        variables = {"HOME": scratch, "OLLAMA_HOST": urls["ollama"], "OLLAMA_NO_CLOUD": "1"}
        variables["OLLAMA_MODELS"] = str(folder / "models")
        with running([options.ollama, "serve"], urls["ollama"], folder / "ollama.log", **variables):
            create = [options.ollama, "create", NAME, "-f", folder / "Modelfile"]
            subprocess.run(create, env=os.environ | variables, check=True, capture_output=True)
            blobs = (folder / "models/blobs").iterdir()
            gguf = next(blob for blob in blobs if blob.read_bytes().startswith(b"GGUF"))
            llama = [options.llama_server, "-m", gguf, "--alias", NAME, "--host", "127.0.0.1"]
            llama += ["--port", str(ports[1]), "--parallel", "1", "--ctx-size", str(CONTEXT)]
            with running(llama, f"{urls['openai']}/health", folder / "llama.log"):
                if options.record:
                    found = {api: record(api, url, urls["ollama"]) for api, url in urls.items()}
                    RECORDINGS.write_text(json.dumps(found) + "\n")
                for api, url in urls.items():
                    exercise(api, url, folder, options.tasks)


if __name__ == "__main__":
    main()
