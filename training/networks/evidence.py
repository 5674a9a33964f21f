"""What the asks in an asking game reveal about each seat and card. Nothing here has weights.

Each fact depends only on one event and those after it, so it stays true when older events are
forgotten. A newer event overrides an older one, and the observer's hand overrides both.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from parlour.policies.networks.evidence import DOUBT, LONG_AGO, ROUNDS, SLACK

from .events import DRAW, HIT, LAID, LUCKY_DRAW, MISS, tallies


class Seen(NamedTuple):
    events: Tensor  # batch x length x 4
    hand: Tensor  # batch x families x roles
    laid: Tensor  # batch x families
    sizes: Tensor  # batch x seats: cards held
    pile: Tensor  # batch


class Evidence(NamedTuple):
    """Facts about each seat. N is the number of families in the batch. Seat 0 is the observer."""

    # Seats x roles x N:
    holds: Tensor  # The seat was seen to take the card, and still holds it.
    asked: Tensor  # The seat asked for the card and missed.
    lacks: Tensor  # The seat lacked the card. This falls towards 0 as the seat draws cards.
    # Seats x N:
    shown: Tensor  # The seat's asks prove that it holds some unseen card of the family.
    counts: Tensor  # A plane for each field of `History` from `misses` to `since_any_gain`.
    # Seats x batch:
    unseen: Tensor  # How many of the seat's cards no other seat has seen.
    all_shown: Tensor
    misses: Tensor
    put_off: Tensor  # Asks that are sure to hit, and that the seat has not made yet.
    prompt: Tensor  # Such asks that the seat made at its first chance.
    late: Tensor  # Such asks that the seat made only after a miss.
    opened: Tensor  # How many families the seat has asked for.

    live: Tensor  # N: the family is not known to be laid down.
    rest: Tensor  # Batch: cards of live families that are in no hand.


def evidence_of(seen: Seen) -> Evidence:
    batch, families, roles = seen.hand.shape
    seats, length, cards = seen.sizes.shape[1], seen.events.shape[1], families * roles
    kind = seen.events[:, :, 0]
    seat, target, card = (seen.events[:, :, 1:] - 1).relu().long().unbind(2)
    family = (card.float() / roles + 0.01).long()
    hit, miss, lucky = kind == HIT, kind == MISS, kind == LUCKY_DRAW
    gain = hit | lucky
    age = torch.ones_like(kind).cumsum(1) - 1
    never = torch.ones_like(kind).sum(1, keepdim=True)

    def latest(marked: Tensor, slot: Tensor, size: int) -> Tensor:
        """Batch x seats x size: the age of each slot's latest marked event."""
        ages = torch.where(marked, age, never)
        blank = never.expand(batch, seats * size)
        return blank.scatter_reduce(1, slot, ages, "amin").reshape(batch, seats, size)

    def earliest(marked: Tensor) -> Tensor:
        """For each event, the age of the earliest marked event that names its card."""
        blank = kind.new_zeros(batch, cards)
        return blank.scatter_reduce(1, card, age * marked.float(), "amax").gather(1, card)

    def count(marked: Tensor, slot: Tensor, size: int = families) -> Tensor:
        blank = kind.new_zeros(batch, seats * size)
        return blank.scatter_add(1, slot, marked.float()).reshape(batch, seats, size)

    gained, wanted = (latest(marked, seat * cards + card, cards) for marked in (gain, miss))
    denied = torch.minimum(wanted, latest(miss, target * cards + card, cards))

    # A seat can only ask for a family that it holds. So if it holds no card of that family which it
    # was seen to take, then it holds an unseen one.
    first_gain = earliest(gain)
    revealing = hit & (first_gain == age)
    asker, giver = seat * families + family, target * families + family
    moves = kind.new_zeros(batch, length, seats * families).scatter_add(
        2,
        torch.stack([asker, giver], 2),
        torch.stack([gain.float(), revealing.float() - hit.float()], 2),
    )
    moved = moves.cumsum(1)
    taken = moved[:, -1].gather(1, asker) - moved.gather(2, asker[:, :, None])[:, :, 0]
    revealed = latest(revealing, giver, families)
    shown = latest((hit | miss) & (taken <= 0), asker, families) < revealed

    def by_family(ages: Tensor) -> Tensor:
        return ages.reshape(batch, seats, families, roles).amin(3)

    misses, draws = tallies(miss, seat, seats), tallies(lucky | (kind == DRAW), seat, seats)
    last_gain = by_family(gained)
    last_ask = torch.minimum(by_family(wanted), last_gain)
    anyone = [ages.amin(1, keepdim=True).expand_as(ages) for ages in (last_ask, last_gain)]
    marks = [last_ask, revealed, *anyone]

    laid = seen.laid.scatter_add(1, card * (kind == LAID).long(), (kind == LAID).float())
    live = torch.maximum(seen.hand.amax(2), (laid == 0).float())
    hand = seen.hand.reshape(batch, 1, cards)
    loose = (live[:, :, None] - seen.hand).reshape(batch, 1, cards)
    holding = (seen.sizes[:, 1:, None] > 0).float()
    holds = ((gained == gained.amin(1, keepdim=True)) & (gained < denied)).float()
    holds = holds * torch.cat([hand, loose * holding], 1)
    unseen = (seen.sizes - holds.sum(2)).relu()
    fresh = draws.gather(2, denied.long()) / unseen.clamp(min=1)[:, :, None]
    lacks = (denied < never[:, None]).float() * (1 - fresh).relu()
    proofs = shown.float() * live[:, None]

    asked_ago = torch.where(last_ask < never[:, None], last_ask, float(LONG_AGO))
    counts = [
        count(miss, asker),
        count(revealing, giver),
        asked_ago,
        draws.gather(2, last_ask.long()),
    ]
    counts += [misses.gather(2, mark.long()) for mark in marks]
    holder = holds.reshape(batch, seats, families, roles).amax(3)
    rival = (holder.sum(1, keepdim=True) - holder).sign()
    put_off = (torch.maximum(holder, proofs) * rival * counts[-1].sign()).sum(2)
    retaking = hit & ~revealing & (earliest(gain & (age < first_gain)) == age)
    then, now = (
        misses.flatten(1).gather(1, seat * (length + 1) + ages.long()) for ages in (first_gain, age)
    )
    prompt, late = (count(retaking & when, seat, 1)[:, :, 0] for when in (then == now, then > now))

    def by_role(plane: Tensor) -> Tensor:
        return plane.reshape(batch, seats, families, roles).permute(1, 3, 0, 2).flatten(2)

    return Evidence(
        holds=by_role(holds),
        asked=by_role((wanted < never[:, None]).float()),
        lacks=by_role(lacks),
        shown=proofs.transpose(0, 1).flatten(1),
        counts=torch.stack(counts).transpose(1, 2).flatten(2),
        unseen=unseen.T,
        all_shown=proofs.sum(2).T,
        misses=misses[:, :, -1].T,
        put_off=put_off.T,
        prompt=prompt.T,
        late=late.T,
        opened=(last_ask < never[:, None]).float().sum(2).T,
        live=live.flatten(),
        rest=(live.sum(1) * roles - seen.sizes.sum(1)).relu(),
    )


def counted(evidence: Evidence, own: Tensor, room: Tensor) -> Tensor:
    """The probability, by counting alone, that each holder has each card: holders x roles x N.

    Holder 0 is the pile. `room` (holders x N) is how many of each holder's unseen cards could be of
    the family. If a seat must hold a card of the family (`shown`), each round of loopy belief
    propagation raises a card's weight by how unlikely the seat is to hold another of that family.
    """
    holds, lacks = evidence.holds[1:], evidence.lacks[1:]
    hidden, shown = evidence.live - own - holds.sum(0), evidence.shown[1:, None]
    pile, plain = room[:1] + DOUBT * SLACK, (room[1:, None] + SLACK) * (1 + DOUBT - lacks)
    weights, possible = plain, plain * hidden
    for _ in range(ROUNDS):
        rivals = (weights.sum(0) - weights).relu() + pile
        elsewhere = 1 + SLACK - possible / (rivals + plain)
        lacking = shown * elsewhere.prod(1, keepdim=True) / elsewhere
        weights = plain / (1 - lacking).clamp(min=SLACK)
    share = hidden / (weights.sum(0) + pile)
    return torch.cat([(pile * share)[None], weights * share + holds])
