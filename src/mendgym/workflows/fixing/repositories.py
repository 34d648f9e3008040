"""Fixing a repository, given its upgrade: the migration episode itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mendgym.core.diffs import Files, apply_diff
from mendgym.core.source_file import SourceFile, replace_bytes
from mendgym.core.trajectory import Trajectory
from mendgym.kinds.migration.judging.rules import Rules
from mendgym.kinds.migration.materials import repository
from mendgym.kinds.migration.task import MigrationTask
from mendgym.workflows.fixing.programs import gutting

PROVES = (
    "Every test that passed before the upgrade now passes after it. "
    "What they do not cover is unchecked, and your list of requirements is unchanged."
)


def repairs(task: MigrationTask, played: Sequence[Trajectory]) -> Iterator[Files]:
    """Of the solved episodes: the repository with the changes that counted, unless they gut it."""
    before = repository(task)
    for episode in (each for each in played if each.solved):
        after, _ = Rules(task).counted(apply_diff(before, str(episode.details["diff"])))
        changed = (path for path in before if after.get(path) != before[path])
        if not any(gutting(before[path], after.get(path, "")) for path in changed):
            yield after


def write_changes(folder: Path, before: Files, after: Files) -> None:
    def as_bytes(text: str) -> bytes:
        return text.encode(errors="surrogateescape")

    for path in (each for each in after if after[each] != before.get(each)):
        if path in before:
            source = SourceFile(str(folder / path), as_bytes(before[path]))
            source.write(SourceFile(source.name, as_bytes(after[path])).text)
        else:
            replace_bytes(folder / path, None, as_bytes(after[path]))
