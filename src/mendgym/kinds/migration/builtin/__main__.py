"""Writes the frozen task sets again."""

from mendgym.core.task_file import write_tasks
from mendgym.kinds.migration.builtin import SETS, SPLITS
from mendgym.kinds.migration.generator import make_tasks


def main() -> None:
    for split in SPLITS:
        path = SETS[f"migration-{split}"]
        write_tasks(path, tasks := make_tasks(split))
        print(f"{path}: {len(tasks)} tasks")


if __name__ == "__main__":
    main()
