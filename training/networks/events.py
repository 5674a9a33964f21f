"""Helpers for both belief networks, which convert any encoding's history to the `events` form."""

import torch
from torch import Tensor

from .base import Parts

HIT, MISS, DRAW, LUCKY_DRAW, LAID, FOUL, PLAY, KNOCK = range(1, 9)


def events_of(parts: Parts, shape: tuple[int, int], kinds: range) -> Tensor:
    """Batch x length x (kind, seat, target, card), newest first. `kinds` lists the game's kinds."""
    if "events" not in parts:
        return parts["hand"].new_zeros(parts["hand"].shape[0], 1, 4)
    if "acted" not in parts:
        return parts["events"].unflatten(1, (-1, 4))

    families, roles = shape
    flags = parts["events"].unflatten(1, (parts["acted"].shape[2], len(kinds) + families + roles))
    kind, family, role = map(_which, flags.split([len(kinds), families, roles], 2))
    seat = _which(parts["acted"].transpose(1, 2))
    target = _which(parts["was_asked"].transpose(1, 2)) if "was_asked" in parts else 0 * seat
    card = torch.where(role > 0, (family - 1).relu() * roles + role, family)
    return torch.stack([kind + kind.sign() * (kinds.start - 1), seat, target, card], 2)


def unpadded(events: Tensor) -> Tensor:
    """Drop the oldest slots, if they are empty in every row, so that no time is spent on them."""
    if not events.is_cpu:  # A GPU would have to wait for the length, and its batches are large.
        return events
    used = events[:, :, 0].sum(0).sign()
    length = (used * torch.ones_like(used).cumsum(0)).max().clamp(min=1).long().item()
    torch._check(length >= 1)
    return events.narrow(1, 0, length)  # type: ignore[arg-type]


def _which(flags: Tensor) -> Tensor:
    """1 + the index of a one-hot, or 0 for none."""
    numbers = torch.arange(flags.shape[2], device=flags.device)[:, None] + 1
    return (flags @ numbers.float())[:, :, 0]


def tallies(marked: Tensor, seat: Tensor, seats: int) -> Tensor:
    """Batch x seats x (length + 1): entry k counts a seat's marked events among the newest k."""
    own = seat[:, None] == torch.arange(seats, device=seat.device)[:, None]
    made = (own & marked[:, None]).float()
    return torch.cat([torch.zeros_like(made[:, :, :1]), made.cumsum(2)], 2)


def fitted(chances: Tensor, counts: Tensor) -> Tensor:
    """Rescale batch x holders x cards, so that each holder's probabilities add up to its count."""
    for _ in range(3):
        chances = chances * ((counts + 1e-3) / (chances.sum(2) + 1e-3))[:, :, None]
        chances = chances / chances.sum(1, keepdim=True).clamp(min=1e-20)
    return chances
