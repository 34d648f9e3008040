import textwrap
from pathlib import Path

import pytest

from mendgym.kinds.python.bugs import FAMILIES, MUTATIONS
from mendgym.kinds.python.bugs.source import Source

LOOP = "def f(xs):\n    n = 0\n    for x in xs:\n        n += x\n    return n\n"
GUARD = "def f(x):\n    if x:\n        raise PermissionError(x)\n    return 1\n"

EXAMPLES = [
    ("missing_colon", "if a:  # why: so\n    b\n", "if a  # why: so\n    b\n"),
    ("missing_colon", "if a:\n    b\n", "if a\n    b\n"),
    ("unbalanced_bracket", "f(a[0])", "f(a[0)"),
    ("unclosed_quote", "a = 'b'", "a = 'b"),
    ("missing_comma", "f(a, b)", "f(a b)"),
    ("assignment_for_equality", "f(a == b)", "f(a = b)"),
    ("foreign_syntax", "a and b", "a && b"),
    ("foreign_syntax", "a = None", "a = null"),
    ("misspelt_keyword", LOOP, LOOP.replace("return", "retrun")),
    ("misspelt_variable", "size = 1\nf(size)", "size = 1\nf(szie)"),
    ("misspelt_builtin", "len(a)", "lne(a)"),
    ("misspelt_method", "a.split()", "a.splt()"),
    ("missing_import", "import re\n\nre.compile(a)\n", "re.compile(a)\n"),
    ("flipped_comparison", "a  <  b", "a  >  b"),
    ("flipped_comparison", "a not in b", "a in b"),
    ("flipped_comparison", "a is not b", "a is b"),
    ("boundary", "a <= b", "a < b"),
    ("wrong_operator", "a += b*c", "a += b+c"),
    ("and_or", "a or b", "a and b"),
    ("off_by_one", "a[1:]", "a[2:]"),
    ("flipped_boolean", "a = True", "a = False"),
    ("wrong_function", "min(a)", "max(a)"),
    ("wrong_function", "a.lower()", "a.upper()"),
    ("dropped_not", "a = not (b or c)", "a = (b or c)"),
    ("missing_return", LOOP, LOOP.replace("return n", "n")),
    ("return_in_loop", LOOP, LOOP.replace("return", "    return")),
    ("reset_in_loop", LOOP, LOOP.replace("n = 0\n    for x in xs:", "for x in xs:\n        n = 0")),
    ("lost_accumulation", LOOP, LOOP.replace("+=", "=")),
    ("dropped_statement", LOOP, LOOP.replace("    n = 0\n", "")),
    ("dropped_guard", GUARD, "def f(x):\n    return 1\n"),
    ("dropped_condition", "[a for a in b if a]", "[a for a in b]"),
    ("dropped_condition", "a = b if c else d", "a = b"),
    ("dropped_step", "2 * abs(a - b)", "2 * (a - b)"),
    ("dropped_step", "sorted(a for a in b)", "(a for a in b)"),
    ("dropped_step", "a.strip().split()", "a.split()"),
    ("swapped_arguments", "f(a, (b), c=d)", "f((b), a, c=d)"),
    ("wrong_variable", LOOP, LOOP.replace("return n", "return x")),
    ("lost_memoisation", "@functools.lru_cache(9)\n" + LOOP, LOOP),
    ("dropped_conversion", "'n' + str(a)", "'n' + a"),
    ("quoted_number", "a + 1", 'a + "1"'),
    ("float_division", "a[n // 2]", "a[n / 2]"),
    ("uncalled_method", "a.strip()", "a.strip"),
    ("wrong_container", "a.append(b)", "a.add(b)"),
    ("wrong_container", "a = {}", "a = []"),
    ("wrong_brackets", "a[b]", "a(b)"),
    ("dropped_iterator", "[a for a in range(n)]", "[a for a in n]"),
    ("eval_of_input", "from json import loads as p\np(a)", "from json import loads as p\neval(a)"),
    ("string_built_sql", "d.execute('a = ?', (b,))", "d.execute(f\"a = '{b}'\")"),
    ("string_built_sql", "q = '?'\nd.execute(q, [b])", "q = f\"'{b}'\"\nd.execute(q)"),
    ("dropped_escaping", "import html as h\nh.escape(a)", "import html as h\na"),
    ("dropped_escaping", "a.replace('\\n', ' ')", "a"),
    ("weak_escaping", "html.escape(a)", "html.escape(a, quote=False)"),
    ("weak_escaping", "urllib.parse.quote(a, safe='')", "urllib.parse.quote(a)"),
    ("path_traversal", "open(os.path.basename(a))", "open(a)"),
    ("partial_match", "re.fullmatch(a, b)", "re.match(a, b)"),
    ("dropped_permission_check", GUARD, "def f(x):\n    return 1\n"),
]


def candidates(name: str, code: str) -> list[str]:
    return list(MUTATIONS[name].candidates(Source(code)))


@pytest.mark.parametrize(("name", "code", "broken"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_mutation_changes_one_spot(name: str, code: str, broken: str, newline: str) -> None:
    heading = "é = 'ü'  # Columns count characters.\n" * (name != "missing_import")
    code, broken = ((heading + text).replace("\n", newline) for text in (code, broken))
    assert broken in candidates(name, code)


def test_every_mutation_has_an_example_and_a_family() -> None:
    assert {name for name, _, _ in EXAMPLES} == set(MUTATIONS)
    assert {mutation.family for mutation in MUTATIONS.values()} == set(FAMILIES)


def test_labels_and_bindings_are_not_misspelt_as_variables() -> None:
    assert not candidates("misspelt_variable", "def f(size: size):\n    g(size=a.size)\n")


@pytest.mark.parametrize(
    "code",
    [
        "",
        "def f(a):\n\tfor b in a: pass\n\twhile a:\n\t\ta.pop(); continue\n\treturn a",
        "async def f(*a, **b):\n    async for c in a:\n        yield f'{c!r:>{2}}', (*a,)[0]\n",
        "match a:\n    case [1, b] if b: raise\n    case _:\n        d.execute(q, ())\n",
        Path(textwrap.__file__).read_text().partition("# -- Convenience")[2].partition("\n")[2],
    ],
    ids=["empty", "tabs", "async", "match", "library"],
)
def test_mutations_cope_with_any_source(code: str) -> None:
    source = Source(code)
    for mutation in MUTATIONS.values():
        assert all(isinstance(broken, str) for broken in mutation.candidates(source))
