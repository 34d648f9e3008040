"""A plug-in environment, held to the contract of one."""

import inspect
import json
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mendgym.core.blocking import wait_for
from mendgym.core.environment import Environment, Observation, Outcome
from mendgym.core.errors import PluginError
from mendgym.core.grade import Grade
from mendgym.core.plugins import ENVIRONMENTS, blamed, checked_reward, load_plugin
from mendgym.core.trajectory import RECORD_FIELDS
from mendgym.kinds.custom.task import CustomTask


class CheckedEnvironment(Environment):
    """Its methods may be async or not, and it need not count its own turns."""

    def __init__(self, task: CustomTask, max_turns: int) -> None:
        self._task = task
        self._reference = task.played_by
        self._max_turns = self._turns_left = max_turns
        self._inner: Any = None

    async def start(self) -> Observation:
        make = load_plugin(self._reference, ENVIRONMENTS)
        with blamed(self._reference, f"to start {self._task.label}"):
            inner = make(self._task.as_written(), self._max_turns)
            first = await _result(inner.start())
        self._inner = inner  # One that failed to start is not asked for details.
        return self._observation(first, "start() must return an Observation")

    async def step(self, reply: str) -> Observation | Outcome:
        with blamed(self._reference, f"in a step of {self._task.label}"):
            response = await _result(self._inner.step(reply))
        self._turns_left -= 1
        if isinstance(response, Outcome):
            return self._outcome(response)
        observation = self._observation(response, "step() must return an Observation or an Outcome")
        if self._turns_left:
            return observation
        return replace(Outcome.of(False, observation.text), out_of_turns=True)

    def is_futile(self, reply: str) -> bool:
        if not callable(method := getattr(self._inner, "is_futile", None)):
            return False
        with blamed(self._reference, f"to judge a reply to {self._task.label}"):
            return bool(wait_for(_result(method(reply))))

    def details(self) -> Mapping[str, Any]:
        if not callable(method := getattr(self._inner, "details", None)):
            return {}
        with blamed(self._reference, f"to give the details of {self._task.label}"):
            given = method()
            given = wait_for(_result(given)) if inspect.isawaitable(given) else given
        if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
            raise PluginError(
                f"the plug-in {self._reference}: details() must return a dictionary with text "
                f"keys, not {reprlib.repr(given)}"
            )
        return dict(self._detail(name, value) for name, value in given.items())

    def _detail(self, name: str, value: object) -> tuple[str, Any]:
        """A copy of the value, under a name that hides no field of the record."""
        try:
            copy = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise PluginError(
                f"the plug-in {self._reference}: details() gave {reprlib.repr(value)} as {name!r}, "
                f"which cannot be recorded as JSON: {error}"
            ) from error
        # The report shows a `diff` as the episode's change.
        is_taken = name in RECORD_FIELDS or (name == "diff" and not isinstance(value, str))
        return (f"details_{name}" if is_taken else name), copy

    def _outcome(self, outcome: Outcome) -> Outcome:
        if not (isinstance(outcome.grade, Grade) and isinstance(outcome.rewards, Mapping)):
            raise PluginError(f"the plug-in {self._reference}: write Outcome.of(solved, ...)")
        rewards = outcome.rewards.items()
        checked = {str(name): checked_reward(self._reference, each) for name, each in rewards}
        return replace(outcome, rewards=checked)

    def _observation(self, response: object, rule: str) -> Observation:
        if not isinstance(response, Observation):
            raise PluginError(f"the plug-in {self._reference}: {rule}, not {response!r}")
        given: Any = response.stop or ()
        stop = tuple(given) if isinstance(given, list | tuple | set) else (given,)
        texts = (response.text, response.system or "", response.opening, *stop)
        if not all(isinstance(text, str) for text in texts) or "" in stop:
            raise PluginError(
                f"the plug-in {self._reference}: an Observation holds only text, "
                f"and no empty stop string, unlike {response!r}"
            )
        return replace(response, stop=stop)


async def _result(value: object) -> object:
    return await value if inspect.isawaitable(value) else value
