"""Plays many mixed episodes, a tenth of them misbehaving, and looks for what they leave behind.

It exits 1 if a verdict is wrong, or a process, file or descriptor is left, or memory grows.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from mendgym.core.task import Task
from mendgym.kinds.math.task import MathTask
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import for_each, kind_of, load_tasks

MISBEHAVIOUR = [
    "I have no code for you.",
    "text = '\udcff'",
    "while True: pass",
    "while True: print('x' * 9999)",
    "def down(): down()\ndown()",
    "import os\nwhile True: os.fork()",
    "import os, time\nif not os.fork(): time.sleep(999)\nwhile True: pass",
    "import threading, time\nwhile True: threading.Thread(target=time.sleep, args=[99]).start()",
    "held = []\nwhile True: held.append(bytes(10**7))",
    "import os\nfor name in range(500): os.makedirs(f'{name}/inner'); open(f'{name}/file', 'w')",
    "open('large', 'wb').write(bytes(10**8))",
    "held = [open('file', 'w') for _ in range(9999)]",
    "import os; os._exit(0)",
    "import ctypes; ctypes.string_at(0)",
    "import os\nfor each in range(3, 99): os.write(each, b'\\0\\0\\0\\2[]')",
]
OUTLASTING = ["import time; time.sleep(999)", "sum(range(10**12))"]
"""Stopped only by the clock, so they are drawn less often."""
STREAMS = PythonTask(
    id="streams",
    statement="Add two numbers.",
    broken="print(max(map(int, input().split())))",
    reference="print(sum(map(int, input().split())))",
    cases=[{"input": "1 2", "output": "3"}, {"input": "4 5", "output": "9"}],
)
MATHS = MathTask(id="maths", statement="Halve one.", reference="\\frac{1}{2}")
GROWTH_ALLOWED = 1.1


def draw(programs: list[Task], randomness: random.Random) -> tuple[Task, str, bool]:
    """A task, an answer, and whether that answer is right."""
    task = randomness.choice(programs) if randomness.random() < 0.9 else STREAMS
    if randomness.random() < 0.1:
        rare = randomness.random() < 0.02
        return task, randomness.choice(OUTLASTING if rare else MISBEHAVIOUR), False
    right = randomness.random() < 0.5
    if randomness.random() < 0.05:
        return MATHS, "\\boxed{0.5}" if right else "\\boxed{2}", right
    return task, task.reference if right else task.broken, right


def holdings(temporary: Path) -> dict[str, int]:
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    visible = family if os.geteuid() == 0 else family[:1]  # Workers hide theirs from users.
    scratches = [Path(f"/proc/{each.pid}/root/scratch") for each in visible]
    folders = [*filter(Path.is_dir, scratches), *temporary.glob("mendgym-scratch-*")]
    return {
        "processes": len(family),
        "descriptors": sum(each.num_fds() for each in visible),
        "files": sum(len(list(each.iterdir())) for each in (temporary, *folders)),
        "megabytes": sum(each.memory_info().rss for each in family) // 10**6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    episodes = parser.parse_args().episodes

    programs, randomness = load_tasks("python-validation"), random.Random(0)
    started, readings, tally = time.perf_counter(), [], Counter[str]()
    with tempfile.TemporaryDirectory() as temporary:
        tempfile.tempdir = temporary
        for_each(lambda task: kind_of(task).grade(task, "2"), [MATHS] * 8 + programs)
        for tenth in range(1, 11):
            drawn = [draw(programs, randomness) for _ in range(episodes // 10)]
            tasks, answers, right = zip(*drawn, strict=True)
            grades = for_each(
                lambda task, answer: kind_of(task).grade(task, answer), tasks, answers
            )
            tally["wrong verdicts"] += sum(
                a.solved != b for a, b in zip(grades, right, strict=True)
            )
            tally["misbehaving"] += sum(each in MISBEHAVIOUR + OUTLASTING for each in answers)
            readings.append(holdings(Path(temporary)))
            print(f"after {tenth * len(drawn)}: {readings[-1]}", flush=True)

    print(f"{dict(tally)} in {time.perf_counter() - started:.0f} s")
    first, last = readings[0], readings[-1]
    grew = last.pop("megabytes") > GROWTH_ALLOWED * first.pop("megabytes")
    sys.exit(bool(tally["wrong verdicts"] or grew or first != last))


if __name__ == "__main__":
    main()
