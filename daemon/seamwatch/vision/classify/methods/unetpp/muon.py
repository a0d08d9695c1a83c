"""Muon for convolutions. torch's own takes only matrices, in a precision that is slow on CPUs."""

from collections.abc import Iterable

import torch
from torch import Tensor

from seamwatch.vision.classify.methods._muon import orthogonal

_MOMENTUM, _DECAY = 0.9, 0.05


class Muon:
    def __init__(self, kernels: Iterable[Tensor]) -> None:
        self._momenta = [(kernel, torch.zeros_like(kernel)) for kernel in kernels]

    def step(self, rate: float) -> None:
        with torch.no_grad():
            for kernel, momentum in self._momenta:
                assert kernel.grad is not None
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                direction = orthogonal(momentum.flatten(1)).reshape(kernel.shape)
                kernel.mul_(1 - rate * _DECAY).add_(direction, alpha=-rate)
