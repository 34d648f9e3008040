"""Log-probabilities of chosen tokens, without ever holding tokens x vocabulary logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

CHUNK_ROWS = 128


def token_logprobs(
    head: nn.Module, hidden: Tensor, nodes: Sequence[int], tokens: Sequence[int], temperature: float
) -> Tensor:
    """[tokens]: the log-probability of each token after its node, a row of `hidden`."""
    targets = torch.tensor(tokens, device=hidden.device)
    distinct, rows = torch.tensor(nodes, device=hidden.device).unique(return_inverse=True)

    def chunk_logprobs(states: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        logprobs: Tensor = (head(states).float() / temperature).log_softmax(dim=-1)
        # index_select, because the gradient of plain indexing sums repeats in no fixed order.
        return logprobs.flatten().index_select(0, rows * logprobs.shape[-1] + targets)

    result = torch.zeros(len(targets), device=hidden.device)
    for number, states in enumerate(hidden.index_select(0, distinct).split(CHUNK_ROWS)):
        places = (rows // CHUNK_ROWS == number).nonzero().squeeze(1)
        # Checkpointed: the backward pass recomputes this chunk's logits instead of keeping them.
        found = checkpoint(
            chunk_logprobs, states, rows[places] % CHUNK_ROWS, targets[places], use_reentrant=False
        )
        result = result.index_copy(0, places, found)
    return result
