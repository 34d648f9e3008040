"""What an old version offers and a new one lacks: names, class members and keywords."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product

from pydantic import BaseModel


class Entry(BaseModel):
    """A public name, as `inside/survey.py` describes it."""

    is_own: bool
    is_callable: bool
    parameters: dict[str, str]
    members: list[str]


Survey = Mapping[str, Mapping[str, Entry]]
"""By module, and then by name."""

_ARGUMENTS = ("$x", "$x, 2", "$x, 'a'", "$x, $x", "$x, 2, 3", "$x, 'a', 'b'")
_CALLS = (*(f"({arguments})" for arguments in _ARGUMENTS), "()")


@dataclass(frozen=True)
class Difference:
    """With neither a `member` nor a `keyword`, it is the name itself that has gone."""

    module: str
    name: str
    rests: Sequence[str]
    """What may follow the name in an expression that depends on the lost part."""
    member: str = ""
    keyword: str = ""
    new_keywords: Sequence[str] = ()
    """Those that may have replaced it."""

    @property
    def api(self) -> str:
        dotted = ".".join(filter(None, [self.module, self.name, self.member]))
        return f"{dotted}({self.keyword})" if self.keyword else dotted

    @property
    def word(self) -> str:
        return self.keyword or self.member or self.name


def differences(old: Survey, new: Survey) -> list[Difference]:
    """One for each lost word, at its shortest path, since classes inherit and modules re-export."""
    found: dict[str, Difference] = {}
    for module in sorted(old, key=lambda name: (name.count("."), name)):
        for name, was in old[module].items():
            if was.is_own:
                for each in _of_name(module, name, was, new.get(module, {}).get(name)):
                    found.setdefault(each.word, each)
    return list(found.values())


def _of_name(module: str, name: str, was: Entry, now: Entry | None) -> Iterator[Difference]:
    if now is None:
        yield Difference(module, name, [*_CALLS * was.is_callable, ""])
        return
    for member in sorted({*was.members} - {*now.members}):
        on_input = (f"($x).{member}{call}" for call in ("()", "(2)", "('a')", ""))
        on_default = (f"().{member}{call}" for call in _CALLS)
        yield Difference(module, name, [*on_input, *on_default], member=member)
    added = [each for each in now.parameters if each not in was.parameters]
    in_its_place = dict(zip(was.parameters, now.parameters, strict=False))
    for keyword in (each for each in was.parameters if each not in now.parameters):
        alike = get_close_matches(keyword, added, n=1)
        successors = alike or [each for each in added if each == in_its_place.get(keyword)]
        rests = _with_keyword(was.parameters, keyword, is_renamed=bool(successors))
        yield Difference(module, name, rests, keyword=keyword, new_keywords=successors)


def _with_keyword(parameters: Mapping[str, str], keyword: str, is_renamed: bool) -> list[str]:
    """Calls that give it. One with no successor can be dropped only where it has its default."""
    default = parameters[keyword]
    if is_renamed:
        values = ["$x", "True", "False", "2", "'a'"]
    else:
        values = [default] if _is_literal(default) else []
    calls = product(("$x, ", "$x, 2, ", "$x, 'a', ", ""), values)
    return [f"({before}{keyword}={value})" for before, value in calls]


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        return False
    return "$" not in text and len(text) <= 20
