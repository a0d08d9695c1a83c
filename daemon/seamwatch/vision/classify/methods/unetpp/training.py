"""The training loop. It counts steps, not seconds, so that on a CPU a seed gives one network."""

import math

import numpy as np
import torch
from torch import Tensor

from seamwatch.vision.classify.methods.unetpp.crops import Crops
from seamwatch.vision.classify.methods.unetpp.lovasz import lovasz_softmax
from seamwatch.vision.classify.methods.unetpp.muon import Muon
from seamwatch.vision.classify.methods.unetpp.network import Network
from seamwatch.vision.classify.methods.unetpp.settings import UnetppSettings
from seamwatch.vision.classify.recogniser import TrainingSet

_SCORED_CELLS = 4096
"""The loss sorts its cells, and neighbours say much the same, so it takes a random few."""


def _rate(done: float) -> float:
    """A quick rise, then half a cosine."""
    return min(1.0, 0.05 + 20 * done) * (1 + math.cos(math.pi * done)) / 2


def _loss(logits: Tensor, labels: Tensor, settings: UnetppSettings, done: float) -> Tensor:
    """`logits` is (heads, classes, cells): every head is supervised alike."""
    logs = logits.log_softmax(1)
    entropy = -logs.gather(1, labels.expand(len(logs), 1, -1)).mean()
    if settings.loss == "cross-entropy":
        return entropy
    lovasz = lovasz_softmax(logs.exp(), labels)
    return lovasz + entropy if done < settings.guided else lovasz


def fit(crops: Crops, training_set: TrainingSet, settings: UnetppSettings) -> Network:
    """A trained network, on the CPU and in evaluation mode."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(crops.rng.integers(2**31)))
        network = Network(crops.channels, len(training_set.classes), settings.width, settings.cell)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    inner = [*network.blocks.parameters(), *network.enlargers.parameters()]
    muon = Muon(part for part in inner if part.ndim > 1)
    adam = torch.optim.Adam([*network.heads.parameters(), *(p for p in inner if p.ndim == 1)])
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for step in range(settings.steps):
            done = step / settings.steps
            images, masks = crops.batch()
            labelled = np.flatnonzero(masks)
            if not len(labelled):
                continue
            chosen = crops.rng.choice(labelled, min(len(labelled), _SCORED_CELLS), replace=False)
            labels = torch.from_numpy(masks.ravel()[chosen].astype(np.int64) - 1).to(device)
            cells = torch.from_numpy(chosen).to(device)
            heads = network(torch.from_numpy(images).to(device).permute(0, 3, 1, 2).float())
            logits = [head.permute(0, 2, 3, 1).flatten(0, 2)[cells].T for head in heads]
            network.zero_grad()
            _loss(torch.stack(logits), labels, settings, done).backward()  # type: ignore[no-untyped-call]
            rate = settings.learning_rate * _rate(done)
            muon.step(rate)
            adam.param_groups[0]["lr"] = rate / 5
            adam.step()
            training_set.progress((step + 1) / settings.steps)
    return network.cpu().eval()
