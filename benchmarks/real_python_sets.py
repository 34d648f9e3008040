"""The training and validation sets of `real_python.py`, from the public data."""

import ast
import re
from collections.abc import Collection
from pathlib import Path

from data import data_file, humanevalfix

from mendgym.core.data_sets import tasks_in
from mendgym.core.files import read_records
from mendgym.core.task_file import write_tasks
from mendgym.kinds.python.folders import LONGEST_PROGRAM, contest_fix
from mendgym.kinds.python.grader import flaw
from mendgym.kinds.python.importers import Mbpp
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import for_each
from mendgym.rollout.preparation import sample
from mendgym.search.finds import with_finds

PLANTED = {"mbpp": None, "algorithms": None, "exercism": 3, "contests": 0, "ilf": 0}
"""The training sets, with their `fresh_mistakes` where it is not the recipe's."""


def records(name: str) -> list[dict]:
    return [fields for _, fields in read_records(data_file(f"{name}.jsonl"))]


def functions_of(code: str) -> set[str]:
    """Each one's name, and its shape under any names, unless that is a few tokens."""
    found = {name.lower().replace("_", "") for name in re.findall(r"\bdef +(\w+)", code)}
    for node in ast.walk(parsed(code) or ast.Pass()):
        if isinstance(node, ast.FunctionDef):
            body = node.body[1:] if ast.get_docstring(node) else node.body
            shape = re.sub(r"\bid='\w+'", "", "".join(map(ast.dump, body)))
            found |= {shape} if len(shape) > 200 else set()
    return found


def exercise(fields: dict) -> PythonTask:
    """Its instructions run to pages, of which the first paragraphs say what it is."""
    paragraphs = [each for each in fields["statement"].split("\n\n") if not each.startswith("#")]
    return PythonTask(**fields | {"statement": " ".join(paragraphs[:2])})


def all_sets() -> dict[str, list[PythonTask]]:
    """ILF's odd problems are for validation, and so they are left out of MBPP too."""
    ilf = records("python_mistakes/ilf")
    held_out = [each for each in ilf if each["mbpp_id"] % 2]
    unseen = {f"mbpp-{each['mbpp_id']}" for each in held_out}
    return {
        "mbpp": [t for t in tasks_in(data_file("mbpp/mbpp.jsonl"), Mbpp) if t.id not in unseen],
        "algorithms": [PythonTask(**each) for each in records("python_programs/thealgorithms")],
        "exercism": list(map(exercise, records("python_programs/exercism"))),
        "contests": [
            contest_fix(each["id"], each["broken"], each["reference"])
            for each in records("python_mistakes/condefects")
        ],
        "ilf": [PythonTask(**each) for each in ilf if each not in held_out],
        "validation": [PythonTask(**each) for each in held_out + records("python_mistakes/mdeval")],
    }


def write_sets(folder: Path, names: Collection[str], share: float = 1) -> dict[str, Path]:
    """That share of each training set, of the programs that share no function with the test."""
    of_test = {each for task in humanevalfix() for each in functions_of(task.reference)}
    files = {name: folder / f"{name}.jsonl" for name in names}
    for name, tasks in all_sets().items():
        if name not in files or files[name].exists():
            continue
        apart = [task for task in tasks if of_test.isdisjoint(functions_of(task.reference))]
        short = [task for task in apart if len(task.reference) <= LONGEST_PROGRAM]
        chosen = sample(short, max(round(share * len(short)), 1)) if name in PLANTED else short
        sound = [task for task, why in zip(chosen, for_each(flaw, chosen), strict=True) if not why]
        write_tasks(files[name], with_finds(sound) if name == "ilf" else sound)
        counts = len(tasks), len(apart), len(short), len(sound)
        print("{}: {} programs, {} unlike the test's, {} short, {} used".format(name, *counts))
    return files
