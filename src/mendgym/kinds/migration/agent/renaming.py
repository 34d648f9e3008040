"""The compact episode under made-up names, so that a model must read them from the evidence.

The libraries are real, and cannot be renamed. Only what the model sees and writes is translated.
"""

import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from random import Random

from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.replies import last_code
from mendgym.core.seeds import derive_seed

_NAME = re.compile(r"\b[A-Za-z_]\w*")
_NAME_IN_PROSE = re.compile(r"\w+(?:[._]\w+)+")
_PACKAGE = re.compile(r"(?<=may now be )\w+")
_LETTERS = ("bcdfghklmnprstvwz", "aeiou", "bcdglmnprstx", "aeiouy", "lnrst")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KEPT = frozenset([*keyword.kwlist, "python"])  # That one names a code block's language.


@dataclass
class Renaming:
    """A name is renamed part by part, so `replStr` and `repl_str` still resemble one another.

    A package may also gain levels. A model that sees only short paths learns to cut longer ones.
    """

    seed: int
    _made_up: dict[str, str] = field(default_factory=dict)

    def introduce(self, prompt: str) -> str:
        """As `write`, once the names in the prompt's code and evidence have been renamed."""
        code = " ".join([last_code(prompt), *_NAME_IN_PROSE.findall(prompt)])
        packages, taken = _PACKAGE.findall(prompt), _KEPT.union(_NAME.findall(prompt))
        for name in [each for each in _NAME.findall(code) if each not in self._made_up]:
            made_up = _PART.sub(self._part, name)
            if name in packages:
                chance = Random(derive_seed(self.seed, name, "levels"))
                made_up += "".join(f".{_word(chance)}" for _ in range(chance.choice((0, 0, 1, 2))))
            if name not in _KEPT and made_up not in {*taken, *self._made_up.values()}:
                self._made_up[name] = made_up
        return self.write(prompt)

    def write(self, text: str) -> str:
        return _translated(text, self._made_up)

    def read(self, reply: str) -> str:
        return _translated(reply, {new: old for old, new in self._made_up.items()})

    def _part(self, found: re.Match[str]) -> str:
        part, word = found[0], _word(Random(derive_seed(self.seed, found[0].lower())))
        return word.upper() if part.isupper() else word.title() if part.istitle() else word


class RenamedEnvironment(Environment):
    def __init__(self, inner: Environment, seed: int) -> None:
        self._inner, self._renaming = inner, Renaming(seed)

    async def start(self) -> Observation:
        return self._shown(await self._inner.start())

    async def step(self, reply: str) -> Observation | Outcome:
        response = await self._inner.step(self._renaming.read(reply))
        return self._shown(response) if isinstance(response, Observation) else response

    def details(self) -> Mapping[str, str | int]:
        return self._inner.details()

    def _shown(self, observation: Observation) -> Observation:
        return replace(observation, text=self._renaming.introduce(observation.text))


def _word(chance: Random) -> str:
    return "".join(map(chance.choice, _LETTERS[: chance.randint(3, len(_LETTERS))]))


def _translated(text: str, names: Mapping[str, str]) -> str:
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"\b({known})\b", lambda found: names[found[0]], text) if names else text
