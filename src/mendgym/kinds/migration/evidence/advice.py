"""Reading what warnings, errors, docstrings and changelogs advise."""

import ast
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from mendgym.kinds.migration.evidence.installed import Description
from mendgym.kinds.python.parsing import parsed

CHANGE_WORDS = re.compile(r"deprecat|removed|renamed|versionchanged|no longer", re.IGNORECASE)
_NOTICE = re.compile(r"deprecat|renamed|alias|(will|to) be removed|obsolete", re.IGNORECASE)
_CUE = re.compile(
    r"\b(use[ds]?|using|renamed|moved|replaced?|favou?r|import(ed)?|mean|alias|see|call|now|prefer"
    r"|superseded|switch|explicitly|set|pass|specify|try|instead,|consider|among|one of)\b|->",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<![\w/])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_SNIPPET = re.compile(
    r"`+([^`\n]+)`+|'([^'\n]*\(.*?\)[^'\n]*)'|([\w.]+\((?:[^()\n]|\([^()]*\))*\))"
)
_OPTION = re.compile(
    r"""(\w+)`* ?= ?`*(True|False|None|-?\d+|'[^'\n]*'|"[^"\n]*"|[A-Za-z_][\w.]*)"""
)
_FILLER_WORDS = (
    "a an and are as at be been by can class deprecated directly for from function has have if in "
    "instead is it its method module new not of on or please removed should that the this to use "
    "used using version was will with you your"
)
_FILLER = set(_FILLER_WORDS.split())
_LONGEST_NOTE = 400


def advised_names(texts: Iterable[str]) -> dict[str, float]:
    """Each word that may be a name, with a log-weight. It is high just after a word like "use"."""
    found: dict[str, float] = {}
    for text in (re.sub(r"https?://\S+", "", each) for each in texts):
        cues = [each.end() for each in _CUE.finditer(text)]
        words = [each for each in _NAME.finditer(text) if each[0].lower() not in _FILLER]
        for word in words:
            before, after = text[: word.start()][-1:], text[word.end() :][:1]
            is_code = re.search(r"[._]|[a-z][A-Z]", word[0]) or after == "("
            is_code = is_code or (before != "" and before in "`'\".~")
            cue = max((each for each in cues if each <= word.start()), default=None)
            between = sum(cue <= each.start() < word.start() for each in words) if cue else 9
            if is_code or (between < 2 and not _CUE.fullmatch(word[0])):
                weight = -0.3 - 0.4 * min(between, 6) - 1.0 * (not is_code)
                found[word[0]] = max(weight, found.get(word[0], weight))
    return dict(sorted(found.items(), key=lambda each: -each[1]))


def advised_code(texts: Iterable[str]) -> list[ast.stmt]:
    """The calls and assignments that they quote."""
    quoted = ("".join(each).strip() for text in texts for each in _SNIPPET.findall(text))
    trees = filter(None, map(parsed, dict.fromkeys(quoted)))
    return [
        statement
        for tree in trees
        for statement in tree.body[:1]
        if isinstance(statement, ast.Assign | ast.Expr)
        if any(isinstance(each, ast.Call | ast.Subscript) for each in ast.walk(statement))
    ]


def advised_options(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Each `keyword=value` that they have."""
    return list(dict.fromkeys(each for text in texts for each in _OPTION.findall(text)))


def quoted_words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"""(?<!\w)['"`]([^\s'"`]{1,40})['"`]""", text)))


def notices(old: Description) -> Iterator[str]:
    """What the old version says of a name's own end: its warnings, and its documentation."""
    yield from old.warnings
    own = old.name.rpartition(".")[2]
    for place, paragraph in enumerate(re.split(r"\n\s*\n(?! {3})", old.doc)):
        # Later paragraphs are mostly about one parameter.
        is_about_it = place < 3 or own in paragraph or paragraph.startswith(".. deprecated")
        if is_about_it and _NOTICE.search(paragraph):
            yield brief(paragraph)
    tree = parsed(f"if 1:\n{old.source}" if old.source[:1].isspace() else old.source)
    for node in ast.walk(tree) if tree and old.kind != "class" else ():
        if isinstance(node, ast.Call) and re.search("(?i)warn|deprecat", ast.unparse(node.func)):
            texts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            yield brief(" ".join(each for each in texts if isinstance(each, str)))


def see_also(doc: str) -> list[str]:
    """The first few names in that section of a docstring."""
    section = re.search(r"(?im)^see also\n-+\n((?:.+\n?)*)", doc)
    return re.findall(r"(?m)^[A-Za-z_][\w.]*", section[1])[:3] if section else []


def mentions(word: str, texts: Iterable[str], any_line: bool = False) -> Iterator[str]:
    """The lines that say what became of it, each with the rest of its sentence."""
    pattern = re.compile(rf"\b{re.escape(word)}\b")
    for text in (each for each in texts if word in each):
        lines = text.split("\n")
        for number, line in enumerate(lines):
            if word in line and pattern.search(line):
                goes_on = lines[number + 1 : number + 2] if line.rstrip()[-1] != "." else []
                sentence = " ".join([line, *(e for e in goes_on if e.strip()[:1] not in "-*")])
                if any_line or CHANGE_WORDS.search(sentence):
                    yield brief(sentence)


def brief(text: str, length: int = _LONGEST_NOTE) -> str:
    text = " ".join(text.split())
    return text[:length] + "..." * (len(text) > length)


def likeness(one: str, other: str) -> float:
    """Of two names, from 0 to 1, by their letters and by their words."""
    first, second = ("".join(_words(each)) for each in (one, other))
    letters = SequenceMatcher(None, first, second).ratio()
    shared = {*_words(one)} & {*_words(other)}
    words = len(shared) / max(min(len({*_words(one)}), len({*_words(other)})), 1)
    shorter, longer = sorted([first, second], key=len)
    shares_stem = len(shorter) > 3 and (first[:4] == second[:4] or shorter in longer)
    return 1.0 if first == second else 0.6 * letters + 0.25 * words + 0.1 * shares_stem


def overlap(one: str, other: str) -> float:
    """Of two descriptions, from 0 to 1."""
    first, second = ({*_words(each[:400])} - _FILLER for each in (one, other))
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def _words(name: str) -> list[str]:
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
