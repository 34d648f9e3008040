import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendgym.core.blocking import wait_for
from mendgym.core.grade import Verdict
from mendgym.kinds.math.task import MathTask
from mendgym.kinds.registry import KINDS

KIND = KINDS["math"]


def task_of(reference, **fields):
    return MathTask(id="sum", statement="Work it out.", reference=reference, **fields)


@pytest.mark.parametrize(
    ("reference", "reply", "solved"),
    [
        ("18", "18", True),
        ("18", "She has 9 eggs, so she makes $18.", True),
        ("9 * 2 = 18\n#### 1,800", "So 3 of them.\n#### 1800", True),
        ("18", r"First \boxed{9}, no: \boxed{18}.", True),
        (r"\frac{1}{2}", r"\boxed{0.5}", True),
        (r"\frac{1}{2}", r"\dfrac{2}{4}", True),
        (r"\frac{1}{2}", "```latex\n\\frac12\n```", True),
        (r"3\sqrt{2}", r"It is $\sqrt{18}$.", True),
        (r"\left( 3, \frac{\pi}{2} \right)", r"(3, \pi/2)", True),
        (r"\{1, 2\}", r"\boxed{\{2, 1\}}", True),
        (r"\text{Evelyn}", r"\boxed{Evelyn}", True),
        ("18", r"\boxed{18} or \boxed{19}", False),
        ("18", r"\boxed{17, 18, 19}", False),
        ("18", r"18 is wrong: \boxed{19", False),
        ("18", "#### 18 dollars", True),
        ("18", "**18**", True),
        ("18", "#### Final answer\nThe answer is 18.", True),
        ("listen", r"\boxed{silent}", False),
        ("0.0000001", r"\boxed{0.0000003}", False),
        ("18", "-18", False),
        ("(1, 2)", "(2, 1)", False),
        ("18", "\udcff\0", False),
    ],
)
def test_answers(reference, reply, solved):
    assert KIND.grade(task_of(reference), reply).solved == solved


@settings(max_examples=15)
@given(st.fractions(-999, 999, max_denominator=99), st.integers(2, 9))
def test_a_fraction_matches_its_multiples_and_not_its_neighbour(value, factor):
    task = task_of(f"{value.numerator}/{value.denominator}")
    top, bottom = value.numerator * factor, value.denominator * factor
    assert KIND.grade(task, rf"\boxed{{\frac{{{top}}}{{{bottom}}}}}").solved
    assert not KIND.grade(task, rf"\boxed{{\frac{{{top + 1}}}{{{bottom}}}}}").solved


def test_an_endless_comparison_is_a_failed_episode():
    grade = KIND.grade(task_of("5"), r"\boxed{9^{9^{9^{9}}}}")
    assert (grade.verdict, grade.reward) == (Verdict.FAILS, 0)


def test_an_empty_reply_is_unparsable_and_an_empty_reference_is_refused():
    assert KIND.grade(task_of("1"), " ").verdict is Verdict.UNPARSABLE
    with pytest.raises(ValueError, match="holds no answer"):
        task_of("#### ")
    with pytest.raises(ValueError, match="braces"):
        task_of(r"\frac{1}{")


def test_an_episode_shows_the_problem_and_accepts_the_reference_reply():
    task = task_of("18", solution="Nine twice.")
    episode = KIND.environment(task, 3)
    assert wait_for(episode.start()).text == task.statement
    assert wait_for(episode.step(KIND.reference_reply(task))).rewards == {"correct": 1}
    assert not any(KIND.grade(task, cheat).solved for cheat in KIND.cheats(task).values())
