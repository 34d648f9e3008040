"""Writes the frozen task sets again."""

from mendgym.core.task_file import write_tasks
from mendgym.kinds.sql.builtin import SETS, working_queries
from mendgym.kinds.sql.generator import make_tasks

BUGS_PER_QUERY = {"train": 4, "validation": 2, "test": 2}


def main() -> None:
    for split, per_query in BUGS_PER_QUERY.items():
        path = SETS[f"sql-{split}"]
        tasks = make_tasks(working_queries(split), per_query=per_query)
        write_tasks(path, tasks)
        print(f"{path}: {len(tasks)} tasks")


if __name__ == "__main__":
    main()
