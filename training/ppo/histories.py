"""Corrupting the `events` of observations, so that a network tolerates real apps' faulty logs."""

import math

import torch
from torch import Tensor

from parlour.envs import Layout

CUT, GAPPED, CONTRADICTORY, INTACT = range(4)
MOST_CORRUPTED = 0.3  # The greatest share of a history's events that go missing, or are false.


def corrupt(
    observations: Tensor, layout: Layout, share: float, generator: torch.Generator | None = None
) -> None:
    """In place, give a share of the rows a history that is cut short, has gaps, or is false.

    No shape here depends on the data, so that a CUDA graph can capture it.
    """

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, device=observations.device)

    expected, part = share * len(observations), layout.table["events"]
    size, length = math.ceil(expected), layout.history_length
    rows = uniform(len(observations)).topk(size).indices
    events = observations[rows, part].reshape(size, length, 4)
    real, ages = events[:, :, 0] > 0, torch.arange(length, device=events.device)
    # Some rows stay intact, which makes up for rounding `size` up.
    fault = (uniform(size, 1) * INTACT * size / expected).long()
    struck = real & (uniform(size, length) < MOST_CORRUPTED * uniform(size, 1))

    # A false event is a true one from another time, with its seats rotated.
    sources = (uniform(size, length) * real.sum(1, keepdim=True)).long().clamp(max=length - 1)
    lies = events.gather(1, sources[:, :, None].expand_as(events))
    seats, turn = lies[:, :, 1:3], (uniform(size, length, 1) * layout.players).floor()
    seats.copy_(((seats - 1 + turn) % layout.players + 1) * (seats > 0))
    events = lies.where((struck & (fault == CONTRADICTORY))[:, :, None], events)

    remembered = (uniform(size, 1) * math.log1p(length)).expm1()  # Short histories matter most.
    lost = (struck & (fault == GAPPED)) | ((ages + 1 > remembered) & (fault == CUT))
    kept = (real & ~lost)[:, :, None]
    places = (kept.cumsum(1) - 1).clamp(min=0).expand_as(events)
    closed_up = torch.zeros_like(events).scatter_add_(1, places, events * kept)
    observations[rows, part] = closed_up.flatten(1)
