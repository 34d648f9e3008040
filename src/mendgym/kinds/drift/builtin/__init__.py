"""The drift sets that ship with mendgym, split so that no two share a script.

They are frozen, so that scores stay comparable when the generator changes. To write them again
from `scripts/`, run `python -m mendgym.kinds.drift.builtin`.
"""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent

SETS = {f"drift-{split}": FOLDER / f"{split}.jsonl" for split in ("train", "validation", "test")}
