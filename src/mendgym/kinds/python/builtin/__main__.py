"""Writes the frozen task sets again."""

from mendgym.core.task_file import write_tasks
from mendgym.kinds.python.builtin import SETS, working_programs
from mendgym.kinds.python.generator import make_tasks

BUGS_PER_PROGRAM = {"train": 6, "validation": 4, "test": 4}


def main() -> None:
    for split, per_program in BUGS_PER_PROGRAM.items():
        path = SETS[f"python-{split}"]
        tasks = make_tasks(working_programs(split), per_program=per_program)
        write_tasks(path, tasks)
        print(f"{path}: {len(tasks)} tasks")


if __name__ == "__main__":
    main()
