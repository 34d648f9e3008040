"""The frozen weights' products in int8, for training."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from mendgym.policies.local.int8.linear import ADD, Int8Linear, Rows
from mendgym.policies.local.int8.simd import Array
from mendgym.policies.local.scoring.projections import Projections

_ROWS = 384
"""So many inputs stay in the cache while the weights pass by."""


class Int8Projections(Projections):
    """The adapters are not rounded, so no update is too small to count."""

    def add_outputs(self, inputs: Tensor, outputs: Sequence[Tensor]) -> None:
        for product, output in zip(self._forward, outputs, strict=True):
            _add(product, inputs, output)

    def add_gradient(self, d_outputs: Sequence[Tensor], d_inputs: Tensor) -> None:
        for product, d_output in zip(self._backward, d_outputs, strict=True):
            _add(product, d_output, d_inputs)

    @cached_property
    def _forward(self) -> list[Int8Linear]:
        return [Int8Linear.of(layer.weight) for layer in self.layers]

    @cached_property
    def _backward(self) -> list[Int8Linear]:
        return [Int8Linear.of(layer.weight.T) for layer in self.layers]


def _add(product: Int8Linear, inputs: Tensor, outputs: Tensor) -> None:
    rows, sums = _array(inputs.contiguous()), _array(outputs)
    for start in range(0, len(rows), _ROWS):
        product(Rows(rows[start : start + _ROWS]), sums[start : start + _ROWS], ADD)


def _array(values: Tensor) -> Array:
    """On the same memory. NumPy has no bfloat16."""
    values = values.detach()
    return (values.view(torch.uint16) if values.dtype == torch.bfloat16 else values).numpy()
