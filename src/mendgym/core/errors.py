"""The two kinds of failure that are not bugs in mendgym."""


class InputError(Exception):
    """A mistake in what the user gave us. Its message is the whole explanation."""


class InfrastructureError(Exception):
    """The machinery around an episode failed. That says nothing of the policy, so earns no reward."""
