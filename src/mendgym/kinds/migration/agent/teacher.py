"""The replies that make a task's reference change, for a warm start to imitate."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from mendgym.core.diffs import lines_of
from mendgym.core.tools import plain_call
from mendgym.kinds.migration.agent.lines import ask, reply_for
from mendgym.kinds.migration.agent.renaming import Renaming
from mendgym.kinds.migration.evidence.gathering import gather
from mendgym.kinds.migration.task import MigrationTask
from mendgym.kinds.repository.checkout import patched, repository

_WORD = re.compile(r"[\w.]+|.", re.DOTALL)


def reference_line(task: MigrationTask) -> list[str]:
    """For the compact episode. Empty unless the reference rewrites just the first failing line."""
    if task.reference is None or not (failures := gather(task, before := repository(task))):
        return []
    reply = reply_for(before, failures[0], patched(before, task.reference, "the reference"))
    if reply and task.renaming is not None:
        (renaming := Renaming(task.renaming)).introduce(ask(before, failures[0]).text)
        return [renaming.write(reply)]
    return [reply] if reply else []


def reference_calls(task: MigrationTask) -> list[str]:
    """Empty without a reference, or if it adds or deletes a file, which no tool can."""
    if task.reference is None:
        return []
    before = repository(task)
    if (after := patched(before, task.reference, "the reference")).keys() != before.keys():
        return []
    changed = (path for path in sorted(before) if before[path] != after[path])
    edits = [call for path in changed for call in _edits(path, before[path], after[path])]
    skips_research = [plain_call("finish_research", "")] if task.research_steps else []
    return [*skips_research, *edits, plain_call("execute_tests")]


def _edits(path: str, before: str, after: str) -> Iterator[str]:
    """One replacement where a name has changed; otherwise a look, and then edits by line."""
    old, new = lines_of(before), lines_of(after)
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    changes = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
    first = changes[0]
    was, becomes = _first_renaming("".join(old[first[0] : first[1]]), "".join(new[first[2] :]))
    if was and re.sub(was, becomes, before) == after:
        yield plain_call("replace_all_in_file", path, was, becomes)
        return
    yield plain_call("view_file", path, min(first[0] + 1, max(len(old), 1)))
    for start, stop, new_start, new_stop in reversed(changes):  # So that line numbers hold.
        lines = new[new_start:new_stop]
        if start == stop:  # An edit replaces at least one line, so an insertion takes a neighbour.
            lines = [*old[start - 1 : start], *lines] if start else [*lines, *old[:1]]
            start, stop = max(start - 1, 0), max(stop, 1)
        text = "".join(lines)
        bare = text.removesuffix("\n") if lines and lines[-1] != "\n" else text
        yield plain_call("edit_file", path, start + 1, stop, bare)


def _first_renaming(old: str, new: str) -> tuple[str, str]:
    """The dotted names at which two texts first differ; empty if it is not at names."""
    pairs = zip(_WORD.findall(old), _WORD.findall(new), strict=False)
    was, becomes = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return (was, becomes) if re.fullmatch(r"[\w.]+ [\w.]+", f"{was} {becomes}") else ("", "")
