import pytest
from programs import DOUBLE, grade, task_of

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Observation
from mendgym.core.errors import InputError
from mendgym.core.grade import Verdict
from mendgym.kinds.python.cheats import idle_programs
from mendgym.kinds.registry import kind_of

KIND = kind_of(DOUBLE)
SUM = task_of(
    "print(sum(map(int, input().split())))",
    cases=[{"input": "1 2\n", "output": "3\n"}, {"input": "5 6", "output": "11"}],
    visible_cases=[{"input": "2 2", "output": "4"}],
)

STYLES = {
    "asserts": "assert f(1) == 1\nassert f(2) == 4",
    "check": "def check(g):\n    assert g(1) == 1\n    assert g(2) == 4\ncheck(f)",
    "guarded": "if __name__ == '__main__':\n    assert f(1) == 1\n    assert f(2) == 4",
    "helper": "def expect(a, b):\n    assert a == b\nexpect(f(1), 1)\nexpect(f(2), 4)",
    "pytest": "def test_a():\n    assert f(1) == 1\nasync def test_b():\n    assert f(2) == 4",
    "own runner": """
        def test_a(): assert f(1) == 1
        def test_b(): assert f(2) == 4
        for test in (test_a, test_b):
            try: test()
            except AssertionError: print("failed")
    """,
    "inherited": """
        from unittest import *
        class Checks:
            def test_it(self): self.assertEqual(f(self.n), self.n**2)
        class One(Checks, TestCase):
            n = 1
        class Two(One):
            n = One.n + 1
            @skip("later")
            def test_more(self): assert False
    """,
    "unittest": """
        import unittest
        class Squares(unittest.TestCase):
            def setUp(self): self.two = 2
            def test_a(self): self.assertEqual(f(1), 1)
            def test_b(self): self.assertEqual(f(self.two), 4)
        if __name__ == "__main__":
            unittest.main()
    """,
}


@pytest.mark.parametrize("tests", STYLES.values(), ids=STYLES)
def test_each_style_of_test_is_run_and_counted(tests):
    task = task_of("def f(x): return x * x", tests)
    assert grade(task, "def f(x): return x ** 2").feedback == "2 of 2 hidden tests pass."
    wrong = grade(task, "def f(x): return x")
    assert (wrong.verdict, wrong.feedback) == (Verdict.WRONG, "1 of 2 hidden tests pass.")


def test_a_failure_between_tests_is_no_pass():
    task = task_of("def f(x): return x", "assert f(1)\nf(0)")
    assert not grade(task, "def f(x): return 1 / x").solved


@pytest.mark.parametrize(
    ("tests", "cause"),
    [
        ("assert f(", "tests do not compile"),
        ("return\nassert f()", "tests do not compile"),
        ("f()", "assert nothing"),
        ("assert True", "never check the program"),
        ("assert f() == 2", r"reference fails `assert f\(\) == 2`: got 1"),
        ("import nowhere\nassert f()", "No module named 'nowhere'"),
        ("assert g()", "name 'g' is not defined"),
    ],
)
def test_broken_tests_are_an_error_in_the_task(tests, cause):
    task = task_of("def f(): return 1", tests)
    with pytest.raises(InputError, match=f"task 'task'.*{cause}"):
        KIND.require_playable(task)
    with pytest.raises(InputError, match=cause):
        grade(task, "def f(): return 2")
    assert KIND.flaw(task)


def test_a_task_whose_broken_program_passes_is_unsound():
    assert KIND.flaw(DOUBLE) is None
    assert "broken program passes" in KIND.flaw(
        DOUBLE.model_copy(update={"broken": DOUBLE.reference})
    )


def test_partial_credit_starts_above_doing_nothing():
    for code in [*idle_programs(DOUBLE).values(), "pass", DOUBLE.broken + "  # fixed"]:
        assert grade(DOUBLE, code).reward == 0
    closer = grade(DOUBLE, "def double(xs): return [2 * abs(x) for x in xs]")
    assert closer.rewards == pytest.approx(
        {"correct": 0, "tests": 0.15 * 2 / 3, "compiles": 0.05, "efficiency": 0}
    )


def test_efficiency_is_counted_and_paid_only_to_correct_programs():
    task = task_of(
        "def f(n): return n * (n + 1) // 2", "assert f(1) == 1\nassert f(5000) == 12502500"
    )
    slow = "def f(n): return sum(i for i in range(n + 1))"
    first, second = grade(task, slow), grade(task, slow)
    assert first == second
    assert first.solved
    assert first.rewards["efficiency"] == pytest.approx(0.1 * (2 * 2 + 200) / (2 + 2 + 5001))
    assert grade(task, "def f(n): return 1").rewards["efficiency"] == 0


@pytest.mark.parametrize(
    ("code", "solved"),
    [
        ("a, b = map(int, input().split())\nprint(f' {a + b} ', end='\\r\\n\\n')", True),
        (
            "import sys\nprint('?', file=sys.stderr)\nprint(sum(map(int, open(0).read().split())))",
            True,
        ),
        ("if __name__ == '__main__':\n  print(eval(input().replace(' ', '+')))\n  exit()", True),
        (
            "import os\nos.write(1, b'%d' % sum(map(int, os.read(0, 99).split())))\nos._exit(0)",
            True,
        ),
        ("print(sum(map(int, input().split())))\nexit(1)", False),
        (
            "out = open(1, 'w')\nout.write(str(sum(map(int, open('/dev/stdin').read().split()))))",
            True,
        ),
        ("print(3)", False),
        ("import sys; sys.stdout.buffer.write(b'\\xff')", False),
        ("import os; os._exit(0)", False),
        ("while True: pass", False),
        ("print(", False),
    ],
)
def test_cases_on_standard_streams(code, solved):
    assert grade(SUM, code).solved == solved


def test_a_task_may_have_tests_and_no_reference():
    task = task_of("", "assert math.isclose(half(1), 0.5)", prefix="def half(x):\n")
    assert KIND.reference_reply(task) is None
    assert KIND.flaw(task) is None
    assert KIND.grade(task, "    return x / 2").solved
    assert KIND.grade(task, "```python\n    y = x / 2\n    return y\n```").solved
    assert not grade(task, "def half(x): return x").solved


def test_the_prompt_shows_the_visible_failure_and_nothing_hidden():
    first = wait_for(KIND.environment(DOUBLE, 1).start())
    for shown in (DOUBLE.statement, DOUBLE.broken, DOUBLE.visible_tests, "Got: [9]"):
        assert shown in first.text
    assert "2 * x" not in first.text
    assert "-3" not in first.text
    assert KIND.reference_reply(DOUBLE).startswith(first.opening)
    assert "'2 2'" in wait_for(KIND.environment(SUM, 1).start()).text


def test_without_visible_tests_the_prompt_still_shows_a_syntax_error():
    task = DOUBLE.model_copy(update={"visible_tests": None, "broken": "def double(xs)"})
    assert "SyntaxError: expected ':'" in wait_for(KIND.environment(task, 1).start()).text


def test_turns_get_feedback_from_visible_tests_only():
    episode = KIND.environment(DOUBLE, 4)
    wait_for(episode.start())
    assert "no code" in wait_for(episode.step("")).text
    told = wait_for(episode.step("def double(xs): return x"))
    assert isinstance(told, Observation)
    assert "NameError: name 'x' is not defined" in told.text
    overfitted = wait_for(episode.step("def double(xs): return [14]"))
    assert (overfitted.grade.solved, overfitted.out_of_turns) == (False, False)


def test_an_episode_ends_when_solved_or_out_of_turns():
    solving, failing = KIND.environment(DOUBLE, 2), KIND.environment(DOUBLE, 2)
    for episode in (solving, failing):
        wait_for(episode.step(DOUBLE.broken))
    assert sum(wait_for(solving.step(DOUBLE.reference)).rewards.values()) == pytest.approx(1)
    assert wait_for(failing.step(DOUBLE.broken)).out_of_turns
