"""What the belief networks of both rule sets share: any encoding's history as `events`."""

import torch
from torch import Tensor

HIT, MISS, DRAW, LUCKY_DRAW, FAMILY, FOUL, PLAY, KNOCK = range(1, 9)

Parts = dict[str, Tensor]


def events_of(parts: Parts, shape: tuple[int, int], kinds: range) -> Tensor:
    """Batch x length x (kind, seat, target, card), newest first. `kinds` are the rule set's."""
    if "events" not in parts:
        return torch.zeros_like(parts["hand"][:, :1, None]).repeat(1, 1, 4)
    batch = parts["hand"].shape[0]
    if "acted" not in parts:
        return parts["events"].reshape(batch, -1, 4)

    families, roles = shape
    flags = parts["events"].reshape(batch, -1, len(kinds) + families + roles)
    kind = _which(flags[:, :, : len(kinds)])
    family = _which(flags[:, :, len(kinds) : len(kinds) + families])
    role = _which(flags[:, :, len(kinds) + families :])
    seat = _which(parts["acted"].transpose(1, 2))
    target = _which(parts["was_asked"].transpose(1, 2)) if "was_asked" in parts else 0 * seat
    card = torch.where(role > 0, (family - 1).relu() * roles + role, family)
    return torch.stack([kind + kind.sign() * (kinds.start - 1), seat, target, card], 2)


def unpadded(events: Tensor) -> Tensor:
    """Without the old slots that are empty in every row, which a graph would work through too."""
    used = events[:, :, 0].sum(0).sign()
    return events[:, : (used * torch.ones_like(used).cumsum(0)).max().clamp(min=1).long()]


def _which(flags: Tensor) -> Tensor:
    """1 + the index of a one-hot, or 0 for none."""
    numbers = torch.arange(flags.shape[2], device=flags.device)[:, None] + 1
    return (flags @ numbers.float())[:, :, 0]


def least(start: Tensor, slots: Tensor, values: Tensor) -> Tensor:
    """Batch x slots: the least of `start` and of the values that name each slot."""
    # Flat, since ONNX Runtime warns of the shape that the tracer declares for any other.
    batch, size = start.shape
    slots = slots + size * torch.arange(batch, device=slots.device)[:, None]
    flat = start.flatten().scatter_reduce(0, slots.flatten(), values.flatten(), "amin")
    return flat.reshape(batch, size)


def tallies(events: Tensor, seat: Tensor, seats: int) -> Tensor:
    """Batch x seats x (length + 1): how many of the marked events each seat made since each age."""
    own = seat[:, None] == torch.arange(seats, device=seat.device)[:, None]
    made = (own & events[:, None]).float()
    return torch.cat([torch.zeros_like(made[:, :, :1]), made.cumsum(2)], 2)


def fitted(chances: Tensor, counts: Tensor) -> Tensor:
    """Rescale batch x holders x cards, so that each holder's chances add up to its count."""
    for _ in range(3):
        chances = chances * ((counts + 1e-3) / (chances.sum(2) + 1e-3))[:, :, None]
        chances = chances / chances.sum(1, keepdim=True).clamp(min=1e-20)
    return chances
