"""The task sets that ship with mendgym, split so that no two share a repository template.

They are frozen, so that scores stay comparable when the generator changes. To write them again
from the two TOML files, run `python -m mendgym.kinds.migration.builtin`.
"""

from pathlib import Path

_FOLDER = Path(__file__).resolve().parent

SPLITS = ("train", "validation", "test")

SETS: dict[str, Path] = {f"migration-{split}": _FOLDER / f"{split}.jsonl" for split in SPLITS}
