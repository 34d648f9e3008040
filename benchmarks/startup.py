"""How soon commands answer, and how soon training starts on a large task file."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from mendgym.core.files import read_records, write_records
from mendgym.core.task_file import write_tasks
from mendgym.kinds.registry import load_tasks
from mendgym.policies.settings import ModelSettings

COMMAND = [sys.executable, "-m", "mendgym"]


def time_command(title: str, *arguments: str | Path) -> None:
    times = []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    print(f"{title}: {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")


def time_first_step(folder: Path, model: str, lines: int) -> None:
    """The built-in training tasks, over and over, each with an id and a statement of its own."""
    tasks = zip(range(lines), cycle(load_tasks("sql-train")))
    write_tasks(
        path := folder / "large.jsonl",
        (
            t.model_copy(update={"id": str(n), "statement": f"{t.statement} ({n})"})
            for n, t in tasks
        ),
    )
    settings = [f"model.name={model}", f"tasks.train={path}", f"run.dir={folder / 'run'}"]
    started, seen = time.perf_counter(), {}
    command = [*COMMAND, "train", *settings, "run.steps=1", "eval.limit=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
        for line in run.stderr or ():
            for mark in (b"Loaded", b"step 1 "):
                if mark in line:
                    seen[mark] = time.perf_counter() - started
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    ((_, step),) = read_records(folder / "run" / "metrics.jsonl")
    wait = seen[b"step 1 "] - step["seconds"] - seen[b"Loaded"]
    print(f"{lines} tasks: model loaded at {seen[b'Loaded']:.1f} s, first step {wait:.1f} s later")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=ModelSettings().name)
    parser.add_argument("--lines", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, task = Path(scratch), load_tasks("sql-train")[0]
        write_tasks(tasks := folder / "one.jsonl", [task])
        # Right, but not the reference's text, so that every hidden database is made.
        answer = {"id": task.id, "answer": task.reference.replace("SELECT", "select")}
        write_records(answers := folder / "answers.jsonl", [answer])
        time_command("--help", "--help")
        time_command("grade", "grade", tasks, answers)
        time_first_step(folder, options.model, options.lines)


if __name__ == "__main__":
    main()
