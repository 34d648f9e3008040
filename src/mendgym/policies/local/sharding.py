"""FSDP: each rank holds a slice of the frozen weights, and all of the adapter."""

import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import GradientCheckpointingLayer, PreTrainedModel

from mendgym.core import ranks

_IDLE, _SAMPLING, _TRAINING = range(3)


def shard(network: PreTrainedModel, device: torch.device) -> None:
    adapter = {weight for weight in network.parameters() if weight.requires_grad}
    for weight in adapter:
        weight.data = weight.data.to(device)
    mesh = init_device_mesh(device.type, (ranks.world.size,))
    layers = [each for each in network.modules() if isinstance(each, GradientCheckpointingLayer)]
    for module in (*layers, network):
        fully_shard(module, mesh=mesh, ignored_params=adapter)
    _Lockstep(network, list(adapter), device)


class _Lockstep:
    """Every pass gathers weights from every rank, so one that is out of work runs empty passes."""

    def __init__(
        self, network: PreTrainedModel, adapter: list[torch.nn.Parameter], device: torch.device
    ) -> None:
        self._network, self._adapter, self._device = network, adapter, device
        self._is_idle = False
        network.register_forward_pre_hook(self._announce, prepend=True)
        ranks.world.before_meeting.append(self._idle)

    def _announce(self, *_: object) -> None:
        if not self._is_idle:
            _busiest(_TRAINING if torch.is_grad_enabled() else _SAMPLING)

    def _idle(self) -> None:
        self._is_idle = True
        while work := _busiest(_IDLE):
            with torch.set_grad_enabled(work == _TRAINING):
                tokens = torch.zeros((1, 1), dtype=torch.long, device=self._device)
                logits = self._network(input_ids=tokens, use_cache=False).logits
                if work == _TRAINING:
                    (0 * logits.sum()).backward()
        self._is_idle = False


def _busiest(work: int) -> int:
    found = torch.tensor(work)
    distributed.all_reduce(found, distributed.ReduceOp.MAX)
    return int(found)
