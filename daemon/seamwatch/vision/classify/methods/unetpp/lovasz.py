"""The Lovász-Softmax loss (Berman, Rannen Triki and Blaschko, CVPR 2018)."""

import torch
from torch import Tensor


def lovasz_softmax(probabilities: Tensor, labels: Tensor) -> Tensor:
    """The convex extension of 1 − IoU, averaged over the classes present and any leading axes.

    `probabilities` is (..., classes, pixels), and `labels` (pixels,) counts classes from 0.
    """
    truth = labels == torch.arange(probabilities.shape[-2], device=labels.device)[:, None]
    errors = (truth.to(probabilities.dtype) - probabilities).abs()
    with torch.no_grad():
        order = errors.argsort(dim=-1, descending=True, stable=True)
        members = truth.expand_as(order).gather(-1, order)
        total = truth.sum(-1, keepdim=True)
        # What 1 − IoU would be if the worst 1, 2, 3, ... pixels were the wrong ones.
        jaccard = 1 - (total - members.cumsum(-1)) / (total + (~members).cumsum(-1))
        rises = jaccard.diff(prepend=torch.zeros_like(jaccard[..., :1])).to(errors.dtype)
        weights = torch.empty_like(errors).scatter_(-1, order, rises)
        present = total[:, 0] > 0
    return (((errors * weights).sum(-1) * present).sum(-1) / present.sum()).mean()
