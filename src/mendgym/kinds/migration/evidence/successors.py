"""Where a name that has gone may live now. Every answer exists in the new environment."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from textwrap import dedent
from typing import NamedTuple

from mendgym.core.statistics import log_sum
from mendgym.kinds.migration.evidence.advice import (
    advised_names,
    likeness,
    notices,
    overlap,
    see_also,
)
from mendgym.kinds.migration.evidence.installed import Description, Installed
from mendgym.kinds.migration.evidence.source import (
    Import,
    Source,
    imported_by,
    is_within,
    last_part,
    package_of,
    prefixes,
)
from mendgym.kinds.python.parsing import parsed

SAME, ADVISED, MOVED = "the same object", "advised", "the same name"
CALLED, SIMILAR = "what the old one called", "a similar name"
RELATED = "its documentation refers to it"
_MOST, _MOST_ADVISED, _MOST_HOMES, _MOST_SIMILAR = 8, 12, 4, 5
_LEAST_WEIGHT = -6.0


class Successor(NamedTuple):
    name: str
    weight: float
    """Roughly the log of the chance that it is right."""
    reason: str


def successors(
    name: str, old: Installed, new: Installed, advice: Sequence[str] = ()
) -> list[Successor]:
    """The likeliest first. `advice` has any warnings and errors that a run gave for it."""
    return _Finder(old.describe(name), old, new, advice).ranked()


def member_successors(
    before: Description,
    owner: str,
    members: Collection[str],
    old: Installed,
    new: Installed,
    advice: Sequence[str],
) -> list[Successor]:
    """For an attribute of an object, which has these `members`. Their names are bare."""
    finder = _Finder(before, old, new, advice)
    found = [
        *(
            Successor(last_part(e), -0.3, SAME)
            for e in finder.aliases
            if is_within(e, finder.owner)
        ),
        *(Successor(last_part(word), weight, ADVISED) for word, weight in finder.advised.items()),
        *(Successor(last_part(each), -2.0, CALLED) for each in finder.called),
        *(Successor(last_part(each), -4.0, RELATED) for each in see_also(before.doc)),
        *finder.similar_among(dict.fromkeys(members, "") | new.summaries(owner)),
    ]
    return _pooled(
        each._replace(weight=each.weight - 3.0 * each.name.startswith("_"))
        for each in found
        if each.name in members and each.name != finder.last and "__" not in each.name
    )


def find_advised(word: str, scopes: Sequence[str], new: Installed) -> Iterator[str]:
    """What a word may name, which is written as from one of these modules or classes."""
    head, _, rest = word.partition(".")
    package = package_of(scopes[0])
    is_short_form = rest and len(head) <= 3 and head[0] == package[0]  # As `np` is.
    for name in [
        *[word] * bool(rest),
        *(f"{scope}.{word}" for scope in scopes),
        *[f"{package}.{rest}"] * bool(is_short_form),
        *[word] * (not rest),
    ]:
        if new.describe(name).found:
            yield name
            return
    if len(head) < 3:  # A variable, in an example.
        return
    if head not in new.packages() and not new.is_standard(package):
        yield from (f"{home}.{rest}".rstrip(".") for home in _homes(head, package, new))
    elif rest:
        yield from _homes(last_part(word), head, new)


class _Finder:
    def __init__(
        self, before: Description, old: Installed, new: Installed, advice: Sequence[str]
    ) -> None:
        self._before, self._old, self._new = before, old, new
        self.owner, _, self.last = before.name.rpartition(".")
        self._package = package_of(before.name)
        self._scopes = prefixes(self.owner or before.name)[::-1]
        self.aliases = old.aliases(before.name) if before.found else []
        said = advised_names([*advice, *notices(before), *self._assignments()])
        self.advised = {word: said[word] for word in said if not is_within(before.name, word)}

    def ranked(self) -> list[Successor]:
        found = _pooled(self._checked([*self._same(), *self._advised(), *self._moved()]))
        if not found or found[0].weight < -0.5:
            found += self._checked([*self._delegated(), *self._in_dependencies(), *self._similar()])
        return [each for each in _pooled(found) if each.weight > _LEAST_WEIGHT]

    @cached_property
    def called(self) -> list[str]:
        """What the old one returned the result of, if it did nothing else but warn."""
        tree = parsed(dedent(self._before.source)) if self._before.kind != "class" else None
        body = getattr(tree.body[0], "body", []) if tree and tree.body else []
        match [each for each in body if not isinstance(each, ast.Expr | Import)]:
            case [ast.Return(ast.Call(result) | (ast.Attribute() as result))]:
                return re.findall(r"^[\w.]+$", ast.unparse(result))
        return []

    def similar_among(self, summaries: Mapping[str, str]) -> list[Successor]:
        """By name and documentation. One that the old version lacked is likelier."""
        known = set(self._old.describe(self.owner).members) if self.owner else set()

        def weight(name: str) -> float:
            alike = 4 * likeness(self.last, name) + 3 * overlap(self._before.doc, summaries[name])
            return min(alike + 0.7 * (name not in known) - 7.0, -1.0)

        names = (each for each in summaries if "__" not in each and each != self.last)
        names = (each for each in names if self._may_do_the_same(each, summaries[each]))
        found = nlargest(_MOST_SIMILAR, ((weight(name), name) for name in names))
        return [Successor(name, weight, SIMILAR) for weight, name in found if weight > -5.6]

    def _may_do_the_same(self, name: str, doc: str) -> bool:
        """Weak tests would accept `safe_join` for `safe_str_cmp`, which only share a word."""
        if not (doc and self._before.doc):
            return True
        return overlap(self._before.doc, doc) > 0.25 or likeness(self.last, name) > 0.7

    def _assignments(self) -> list[str]:
        """A constant is often defined along with its other name."""
        text = self._old.source(self._before.module) if self._before.literal else ""
        lines = re.findall(rf"(?m)^[\w =]*\b{re.escape(self.last)}\b[\w =]*$", text)
        return [f"See {' '.join(f'`{w}`' for w in each.split(' = '))}" for each in lines]

    def _same(self) -> Iterator[Successor]:
        doubt = 1.0 + math.log(len(self.aliases) or 1) if self._before.literal else 0.0
        home = [self._before.home] * bool(self._before.home and "<" not in self._before.home)
        for name in dict.fromkeys([*self.aliases, *home]):
            name = name.removeprefix("builtins.")
            is_near = "." not in name or name.rpartition(".")[0] == self.owner
            # Any other module that has it has merely imported it.
            if is_near or any(is_within(each, name.rpartition(".")[0]) for each in home):
                yield Successor(name, 0.3 * is_near - doubt * ("." in name), SAME)

    def _advised(self) -> Iterator[Successor]:
        for word, weight in list(self.advised.items())[:_MOST_ADVISED]:
            if word in (self.last, "True", "False", "None"):
                continue
            for name in find_advised(word, self._scopes, self._new):
                if self._new.describe(name).kind != "module" or self._before.kind == "module":
                    yield Successor(name, weight, ADVISED)
                elif self._new.describe(inside := f"{name}.{self.last}").found:
                    yield Successor(inside, weight, ADVISED)
                elif weight > -2:
                    for each in self.similar_among(self._new.summaries(name))[:2]:
                        yield Successor(f"{name}.{each.name}", each.weight + weight + 1, SIMILAR)

    def _moved(self) -> Iterator[Successor]:
        """To another module of its package, to a package of its own, or to the standard library."""
        parts = self._before.name.split(".")
        for start in range(1, len(parts)):  # A copy that its package used to carry.
            yield Successor(".".join(parts[start:]), -1.5, MOVED)
        kin = (each for each in self._new.packages() if each.startswith(f"{self._package}_"))
        for package in dict.fromkeys([self._package, package_of(self._before.home), *sorted(kin)]):
            for name in _homes(self.last, package, self._new, self._before.name) if package else ():
                if package_of(name) == package:  # All of the standard library is searched as one.
                    yield Successor(name, -1.5 + likeness(self._before.name, name), MOVED)
        for name in [f"{scope}.{self.last}" for scope in self._scopes[1:]]:
            yield Successor(name, -1.5, MOVED)
        for name in _homes(self.last, "os", self._new):
            yield Successor(name, -3.5, MOVED)

    @cached_property
    def _home(self) -> Source:
        """The old module that defined it."""
        module = self._before.home.rpartition(".")[0]
        return Source(module, self._old.source(module))

    def _in_dependencies(self) -> Iterator[Successor]:
        """A package drops a helper once a package that it builds on has one."""
        used = {package_of(imported_by(s, each)) for s in self._home.imports for each in s.names}
        for package in sorted(used & self._new.packages() - {self._package}):
            yield from (Successor(e, -2.0, MOVED) for e in _homes(self.last, package, self._new))

    def _delegated(self) -> Iterator[Successor]:
        source, module = self._home, self._home.path
        for name in self.called:
            meant = source.meanings(ast.parse(name, mode="eval").body) if parsed(name) else []
            for each in [*meant[:1], f"{self.owner}.{name}", f"{module}.{name}"]:
                if self._new.describe(each).found:
                    yield Successor(each, -2.0, CALLED)
                    break

    def _similar(self) -> Iterator[Successor]:
        for each in self.similar_among(self._new.summaries(self.owner) if self.owner else {}):
            yield each._replace(name=f"{self.owner}.{each.name}")
        known = self._old.definitions(self._package)
        added = {name: "" for name in self._new.definitions(self._package) if name not in known}
        for each in self.similar_among(added)[:3]:
            for name in _homes(each.name, self._package, self._new, self._before.name)[:1]:
                yield Successor(name, each.weight - 0.7, SIMILAR)
        # Many packages gave their functions a prefix where the standard library has a module.
        bare = {self.last.replace("_", ""), self.last.partition("_")[2]} - {"", self.last}
        for name in (home for each in sorted(bare) for home in _homes(each, "os", self._new)):
            yield Successor(name, -6.0 + 3 * likeness(self._before.name, name), SIMILAR)

    def _checked(self, found: Iterable[Successor]) -> Iterator[Successor]:
        """Those that exist, weighed by how much they are like the old one."""
        before = self._before
        for name, weight, reason in found:
            if name == before.name or not (after := self._new.describe(name)).found:
                continue
            if reason == SIMILAR and not self._may_do_the_same(last_part(name), after.doc):
                continue
            if reason == MOVED and package_of(name) == self._package:
                earlier = self._old.describe(name)  # If it was another thing, nothing moved there.
                weight -= 2.0 * (earlier.found and earlier.home != before.home)
            kinds = {before.kind, after.kind} - {"missing", "unknown"}
            is_plain = bool(before.literal or after.literal) and "value" in kinds
            weight -= 0.0 if len(kinds) < 2 else 4.0 if "module" in kinds or is_plain else 1.5
            if kinds == {"value"} and before.literal and after.literal:
                weight -= 4.0 * (before.literal != after.literal)
            weight -= 2.5 * is_private(name) + 2.0 * bool(after.warnings) + 0.1 * name.count(".")
            if reason in (MOVED, SIMILAR) and before.named and after.named:
                weight += len(before.named.keys() & after.named) / len(before.named) - 0.7
            if reason == MOVED and before.doc and after.doc:
                weight += overlap(before.doc, after.doc) - 0.7
            yield Successor(name, weight, reason)


def is_private(name: str) -> bool:
    return "._" in f".{name}"


def _homes(last: str, package: str, new: Installed, near: str = "") -> list[str]:
    """The names under which a package offers something so called, each as short as it can be."""
    modules = sorted(
        new.definitions(package).get(last, ()),
        key=lambda each: (-likeness(near, f"{each}.{last}") * bool(near), each.count("."), each),
    )
    found = []
    for module in modules[:_MOST_HOMES]:
        if (defined := new.describe(f"{module}.{last}")).found:
            shorter = (new.describe(f"{each}.{last}") for each in prefixes(module))
            same = (
                each for each in shorter if (each.kind, each.home) == (defined.kind, defined.home)
            )
            found.append(next(same, defined).name)
    return list(dict.fromkeys(found))


def _pooled(found: Iterable[Successor]) -> list[Successor]:
    """Different reasons for one name add up."""
    reasons: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for name, weight, reason in sorted(found, key=lambda each: -each.weight):
        reasons[name].setdefault(reason, weight)
    pooled = (Successor(name, log_sum(r.values()), next(iter(r))) for name, r in reasons.items())
    return sorted(pooled, key=lambda each: -each.weight)[:_MOST]
