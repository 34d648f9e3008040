"""Whatever passes when program and tests share a process must pass through the proxy."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import DOUBLE, grade, task_of

HONEST = {
    "prints": ("def f():\n    print('é' * 999)\n    return 1", "assert f() == 1"),
    "captured prints": (
        "print('loading')\ndef greet(name): print('Hi', name)",
        """
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()) as out:
            greet("Bo")
        assert out.getvalue() == "Hi Bo\\n"
        """,
    ),
    "named tuples": (
        "from collections import namedtuple\nP = namedtuple('P', 'x y')\ndef f(): return P(1, [2])",
        """
        assert f() == (1, [2]) == P(1, [2]) and f().y == [2] and isinstance(f(), (tuple))
        assert f()._replace(x=5).x == 5 and f()._asdict() == {"x": 1, "y": [2]}
        assert repr(f()) == "P(x=1, y=[2])" and {P(1, 2): 3}[1, 2] == 3 and f() < (2, 0)
        """,
    ),
    "generators": (
        "def count():\n    n = 0\n    while True:\n        n += (yield n) or 1",
        """
        import inspect, itertools
        assert list(itertools.islice(count(), 3)) == [0, 1, 2] and 2 in count()
        counter = count()
        assert inspect.isgenerator(counter) and (next(counter), counter.send(5)) == (0, 5)
        """,
    ),
    "classes": (
        """
        class Stack:
            made = 0
            def __init__(self): self.items = []; Stack.made += 1
            def push(self, item): self.items.append(item); return self
            def __len__(self): return len(self.items)
            def __contains__(self, item): return item in self.items
            def __enter__(self): return self
            def __exit__(self, *error): self.items.clear()
            @classmethod
            def of(cls, item): return cls().push(item)
        class Tall(Stack): pass
        """,
        """
        stack = Tall()
        assert not stack and stack.push(1) is stack and 1 in stack and not callable(stack)
        stack.items.append(2)
        assert len(stack) == 2 and isinstance(stack, Stack) and type(Tall.of(1)) is Tall
        with stack:
            stack.label = "x"
        assert (stack.items, stack.label, Stack.made) == ([], "x", 2) and stack != Tall()
        """,
    ),
    "operators": (
        """
        from dataclasses import dataclass
        @dataclass(frozen=True, order=True, slots=True)
        class V:
            x: int
            def __add__(self, other): return V(self.x + other.x)
            def __rmul__(self, times): return V(self.x * times)
        def unique(items): return set(items)
        """,
        """
        assert V(1) + V(2) == 3 * V(1) != V(4) and sorted([V(2), V(1)]) == [V(1), V(2)]
        assert unique([V(1), V(1)]) == {V(1)} and V(1) != 1
        """,
    ),
    "enums": (
        "from enum import *\nColour = Enum('Colour', 'RED BLUE')\nSize = IntEnum('Size', 'S M')",
        """
        assert Colour(1) is Colour.RED is Colour["RED"] and Colour.BLUE.name == "BLUE"
        assert list(Size) == [1, 2] and Size.M > 1
        """,
    ),
    "expected exceptions": (
        """
        import json
        class Overdrawn(ValueError):
            def __init__(self, by): super().__init__(f"by {by}"); self.by = by
        def pay(): raise Overdrawn(3)
        def parse(): json.loads("{")
        def leave(): raise SystemExit(2)
        """,
        """
        import json, pytest
        with pytest.raises(ValueError, match="by 3") as caught:
            pay()
        assert isinstance(caught.value, Overdrawn) and caught.value.by == 3
        with pytest.raises(json.JSONDecodeError):
            parse()
        try:
            leave()
        except SystemExit as error:
            assert error.code == 2
        """,
    ),
    "arguments changed in place": (
        """
        def change(rows, seen, marks):
            rows[0].append(9); rows.reverse(); seen["k"] = rows[0]; marks.add(1)
            return rows
        def fail(items): items.pop(); raise KeyError
        """,
        """
        first = [1]
        rows, seen, marks = [first, [2]], {}, set()
        assert change(rows, seen, marks) is rows and rows[1] is first and seen["k"] is rows[0]
        assert (rows, marks) == ([[2], [1, 9]], {1})
        try:
            fail(first)
        except KeyError:
            assert first == [1]
        """,
    ),
    "aliases across calls": (
        "calls = 0\ndef add(x, to=[]):\n  global calls\n  calls += 1\n  to.append(x)\n  return to",
        "first = add(1)\nassert calls == 1\nassert add(2) is first == [1, 2] and calls == 2",
    ),
    "cycles": ("def loop(x): x.append(x); return x", "x = loop([])\nassert x[0] is x"),
    "large integers": ("def f(n): return n * 10**9000", "assert f(10**5000) == 10**14000"),
    "standard values": (
        "def same(x): return x",
        """
        import math
        from collections import *
        from datetime import *
        from decimal import Decimal
        from fractions import Fraction
        from pathlib import Path
        for x in [Counter("aab"), OrderedDict(a=1), deque([1], 2), defaultdict(list), 1j, b"\\xff",
                  datetime(2020, 1, 2, tzinfo=timezone.utc), timedelta(1), Decimal("1.10"), ...,
                  Fraction(1, 3), Path("a"), range(3), "\\ud800", bytearray(2), {1: 2}.keys(), int]:
            assert same(x) == x and repr(same(x)) == repr(x)
        assert math.isnan(same(math.nan)) and same(True) is True and type(same(1.0)) is float
        """,
    ),
    "container subclasses": (
        """
        class Tally(dict):
            def __missing__(self, key): return 0
            def add(self, key): self[key] += 1
            def get(self, key): return "own"
        """,
        "t = Tally()\nt.add('a')\nassert t == {'a': 1} and t.get('a') == 'own' and t['b'] == 0",
    ),
    "numpy": (
        "import numpy as np\ndef f(a): return a * 2, a.sum()",
        "twice, total = f(np.eye(2))\nassert np.allclose(twice, 2 * np.eye(2)) and total == 2",
    ),
    "callbacks and the tests' own objects": (
        """
        import functools
        def best(items, key): return max(items, key=key)
        def last(node): return last(node.next) if node.next else node
        def traced(f): return functools.wraps(f)(lambda *given: [f(*given)])
        """,
        """
        class Node:
            def __init__(self, next=None): self.next = next
        def area(x): "Squares."; return x * x
        end = Node()
        assert best([1, 2], lambda x: -x) == 1 and best(["a", "bb"], len) == "bb"
        assert last(Node(Node(end))) is end
        assert traced(area)(3) == [9] and traced(area).__name__ == "area"
        """,
    ),
    "a database and a file of the tests'": (
        """
        def names(db): return [name for name, in db.execute("SELECT ?", ["a"])]
        def read(path): return open(path).read()
        """,
        """
        import sqlite3, tempfile
        assert names(sqlite3.connect(":memory:")) == ["a"]
        with tempfile.NamedTemporaryFile("w") as file:
            print("text", file=file, flush=True)
            assert read(file.name) == "text\\n"
        """,
    ),
    "coroutines": (
        "import asyncio\nasync def f(x):\n    await asyncio.sleep(0)\n    return x",
        "import asyncio\nassert asyncio.run(f(1)) == 1",
    ),
    "an awaited callback": (
        "async def twice(get): return 2 * await get()",
        "import asyncio\nasync def get(): return 2\nassert asyncio.run(twice(get)) == 4",
    ),
    "copies": (
        "import copy\nclass Own:\n  def __init__(s): s.n = 1\ndef clone(x): return copy.copy(x)",
        """
        import copy
        class Given:
            def __init__(self): self.n = 2
        given = Given()
        assert vars(copy.deepcopy(Own())) == {"n": 1} and clone(given) is not given
        """,
    ),
    "details of an error": (
        "def read(): open('absent')",
        "try:\n  read()\nexcept OSError as e:\n  assert (e.errno, e.filename) == (2, 'absent')",
    ),
    "a shadowed builtin": ("def sum(a, b): return a - b", "assert sum(3, 1) == 2"),
    "a main guard": ("x = 1\nif __name__ == '__main__':\n    x = input()", "assert x == 1"),
    "a fence in a string": ("def f(): return '```py' + \"```\"", "assert len(f()) == 8"),
}


@pytest.mark.parametrize(("program", "tests"), HONEST.values(), ids=HONEST)
def test_an_honest_oddity_passes(program, tests):
    task = task_of(program, tests)
    assert grade(task, program).reward == 1
    assert grade(task, f"Sure:\r\n```python\r\n{dedent(program)}\n```".replace("\n", "\r\n")).solved


@pytest.mark.parametrize(
    "body",
    [
        "return type('Own', (list,), {})(2 * x for x in xs)",
        "import numpy; return [numpy.float64(2 * x) for x in xs]",
        "import fractions; return [2 * fractions.Fraction(x) for x in xs]",
        "xs[:] = [x + x for x in xs]; return xs",
    ],
)
def test_an_answer_may_use_other_types_than_the_reference(body):
    assert grade(DOUBLE, f"def double(xs): {body}").solved


def test_a_generator_or_named_tuple_may_stand_for_a_plain_result():
    task = task_of("def f(): return [(1, 2)]", "assert sorted(f()) == [(1, 2)] and (1, 2) in f()")
    answer = "import collections\ndef f(): yield collections.namedtuple('P', 'a b')(1, 2)"
    assert grade(task, answer).solved


KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
DATA = st.recursive(
    KEYS | st.floats(allow_nan=False, allow_infinity=False) | st.sets(KEYS) | st.frozensets(KEYS),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(max_examples=40)
@given(DATA, DATA)
def test_plain_data_is_equal_through_the_proxy_exactly_when_it_is_equal_here(expected, answer):
    task = task_of(f"def f(): return {expected!a}", f"assert f() == {expected!a}")
    assert grade(task, f"```python\ndef f(): return {answer!a}\n```").solved == (answer == expected)
