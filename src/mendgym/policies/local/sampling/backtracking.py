"""Greedy decoding that backs out of a futile reply, such as a diff that changes nothing.

A model that is sure of some change, but not of its place, finds copying likeliest at every token.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from mendgym.core.policy import Finish, Sampling
from mendgym.policies.local.sampling.sampler import PendingReply, Sampler

_MOST_BRANCHES = 8


@dataclass(frozen=True)
class _Branch:
    """The start of a reply."""

    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()

    @property
    def logprob(self) -> float:
        return sum(self.logprobs)

    def followed_by(self, tokens: Sequence[int], logprobs: Sequence[float]) -> "_Branch":
        return _Branch((*self.tokens, *tokens), (*self.logprobs, *logprobs))

    def rest_of(self, reply: PendingReply) -> PendingReply:
        """Finished already, if the branch leaves nothing to sample."""
        rest = PendingReply(
            reply.context + self.tokens,
            reply.rng,
            reply.max_tokens - len(self.tokens),
            lambda tokens: reply.is_complete([*self.tokens, *tokens]),
            follows_up=True,
        )
        if reply.is_complete(self.tokens):
            rest.finish = Finish.STOP
        elif not rest.max_tokens:
            rest.finish = Finish.LENGTH
        return rest

    def branches_off(self, rest: PendingReply) -> Iterator["_Branch"]:
        """Each follows it for a while, and then takes the runner-up."""
        for n, (token, logprob) in enumerate(rest.runners_up):
            yield self.followed_by([*rest.tokens[:n], token], [*rest.logprobs[:n], logprob])


def with_backtracking(
    sampler: Sampler, replies: Sequence[PendingReply], sampling: Sampling
) -> Iterator[PendingReply]:
    """The likeliest branch is tried first. If all that are tried are futile, the reply stands."""
    untried: dict[PendingReply, list[_Branch]] = {}
    for reply in sampler.sample(replies, sampling):
        if reply.runners_up and reply.finish is Finish.STOP and reply.is_futile(reply.tokens):
            untried[reply] = list(_Branch().branches_off(reply))
        else:
            yield reply
    for _ in range(_MOST_BRANCHES):
        best = {r: max(own, key=attrgetter("logprob")) for r, own in untried.items() if own}
        rests = {reply: branch.rest_of(reply) for reply, branch in best.items()}
        if unfinished := [rest for rest in rests.values() if rest.finish is None]:
            list(sampler.sample(unfinished, sampling))
        for reply, rest in rests.items():
            whole = best[reply].followed_by(rest.tokens, rest.logprobs)
            if rest.finish is Finish.STOP and not reply.is_futile(whole.tokens):
                reply.tokens, reply.logprobs = list(whole.tokens), list(whole.logprobs)
                del untried[reply]
                yield reply
            else:
                untried[reply].remove(best[reply])
                untried[reply] += best[reply].branches_off(rest)
    yield from untried
