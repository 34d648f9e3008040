"""An environment of your own: reverse a word, with a hint after each miss.

mendgym train examples/reversal.yaml
"""

from mendgym import Environment, Observation, Outcome


class Reversal(Environment):
    """One episode. Every field of the task's line is an attribute of `task`."""

    def __init__(self, task, max_turns):
        self._task = task
        self._answer = task.word[::-1]

    async def start(self):
        return Observation(f"{self._task.statement}\nWord: {self._task.word}", stop=("\n",))

    async def step(self, reply):
        if reply.strip() == self._answer:
            return Outcome.of(solved=True)
        # Another turn, if one is left. Otherwise the episode ends unsolved.
        return Observation(f"No. It begins with {self._answer[0]!r}.", stop=("\n",))
