"""Networks that learn to remember: a sequence model reads each family's events, with no counting.

Families are interchangeable, so one set of weights reads them all. A network that must learn each
family separately learns very little. In Sevens a family is a suit.
"""

import torch
from torch import Tensor, nn

from parlour.envs import Layout, ParlourError
from parlour.envs.engine.log import FAMILY_HIT, OWN_KINDS

from .base import Parts
from .events import KNOCK, LAID

_BY_CARD = ("hand", "down", "playable")
_NOT_CONTEXT = (*_BY_CARD, "events", "face_up", "laid")
# In these rule sets a move can only name a family that is in hand, so the others are not read.
_NAME_HELD_FAMILIES = ("asking", "sevens")
HIT_BIAS = 4  # How much an ask's logit gains from the belief that it will hit.


class FamilyEvents(nn.Module):
    """The first layer: from observations to a sequence of tokens for each family.

    A family's sequence is the latest events that name it or one of its cards, oldest first and
    padded in front. Knocks, and a game's own events that name no card, are in every sequence.
    In the built-in games, only the families of which the observer holds a card are read.
    The output is sequences x `length` x `width`, for a sequence model with the batch first.
    """

    def __init__(self, layout: Layout, width: int, length: int = 8) -> None:
        super().__init__()
        if layout.encoding != "events" or layout.canonical:
            raise ParlourError("a network that reads by family needs events, in the plain order")
        self.layout, self.length = layout, length
        seats, roles = layout.players + 1, layout.rules.deck.shape[1]
        kinds = [kind + 1 for one in layout.rules.spec.event_types.values() for kind in one.kinds]
        self.tokens = nn.Embedding((max(KNOCK, *kinds) + 1) * seats * seats * roles, width)
        self.ages = nn.Linear(1, width, bias=False)

    def forward(self, observations: Tensor) -> Tensor:
        parts, seats = _parts(self.layout, observations), self.layout.players + 1
        families, roles = self.layout.rules.deck.shape
        kind, seat, target, card = parts["events"].unflatten(1, (-1, 4)).unbind(2)
        names_family = (kind > FAMILY_HIT) & (kind <= OWN_KINDS)  # The encoding adds 1 to a kind.
        family = torch.where(names_family, card - 1, ((card - 1) / roles).floor())
        role = torch.where(names_family, 0, card - 1 - family * roles)
        token = ((kind * seats + seat) * seats + target) * roles + role * card.sign()
        token = nn.functional.pad(token, (0, 1)).long()  # The padding is older than any event.

        read = _families_read(self.layout, _held(self.layout, parts))
        rows = read // families
        named = torch.where(kind == LAID, -1, family)[rows] == (read - rows * families)[:, None]
        for_all = (kind == KNOCK) | ((kind > OWN_KINDS) & (card == 0))
        ages = _newest(named | for_all[rows], self.length).flip(1)
        staleness = (ages + 1.0).log()[:, :, None] / 2 - 1
        return self.tokens(token[rows].gather(1, ages)) + self.ages(staleness)


class FamilyHead(nn.Module):
    """The last layers: from a sequence model's output for each family to the network's outputs.

    Call it with the model's output (sequences x `width`) and the observations. It returns a dict of
    `logits`, `value` and `belief`. `hidden` is the size of its own layers.
    """

    def __init__(self, layout: Layout, width: int, hidden: int = 96) -> None:
        super().__init__()
        self.layout, rules = layout, layout.rules
        (families, roles), parts = rules.deck.shape, _parts(layout, torch.zeros(1, layout.width))
        self.table = nn.Linear(_context(parts).shape[1], hidden)
        self.first = nn.Linear(width + _cards(parts, roles).shape[1], hidden)
        self.second = nn.Linear(hidden, hidden)
        self.belief = nn.Linear(hidden, layout.players * roles, bias=False)
        self.choice = nn.Linear(hidden + layout.players + 2, hidden)
        # For each seat that can be asked, this gives a logit for each role, a bias that the roles
        # share, and a weight for the probability of a hit.
        self.logits = nn.Linear(hidden, rules.actions // families // roles * (roles + 2), False)
        self.value = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        for layer in (self.logits, self.belief):
            nn.init.normal_(layer.weight, std=0.01)

    def forward(self, memory: Tensor, observations: Tensor) -> dict[str, Tensor]:
        parts, (families, roles) = _parts(self.layout, observations), self.layout.rules.deck.shape
        held, table = _held(self.layout, parts), self.table(_context(parts))
        read = _families_read(self.layout, held)
        cards = _cards(parts, roles)[read]
        units = self.first(torch.cat([memory, cards], 1)) + table[read // families]
        own = cards[:, :roles]
        units = self.second(units.relu()).relu() * held[read, None]

        def by_family(values: Tensor) -> Tensor:
            blank = values.new_zeros(observations.shape[0] * families, *values.shape[1:])
            return blank.index_copy(0, read, values).unflatten(0, (-1, families))

        # Batch x families x holders x roles. The first holder is the pile, in the observer's place.
        pile = parts.get("pile", 0 * table[:, :1])
        sizes = torch.cat([pile[:, None], parts["size"][:, 1:]], 1)[:, None]
        odds = by_family(self.belief(units).unflatten(1, (-1, roles))) + (sizes + 1e-6).log()
        belief = odds.softmax(2)[:, :, 1:] * _unseen(parts, roles).unflatten(1, (-1, 1, roles))

        chances = belief.detach().flatten(0, 1)[read]  # Only the true hands train the belief.
        within_reach = chances.amax(1) + own
        outlook = [within_reach.mean(1), within_reach.amin(1), within_reach.prod(1)]
        units = self.choice(torch.cat([units, chances.sum(2), 2 * torch.stack(outlook, 1)], 1))
        units = units.relu() * held[read, None]
        logits, shared, gain = (
            self.logits(units).unflatten(1, (-1, roles + 2)).split([roles, 1, 1], 2)
        )
        if self.layout.rules.spec.names_target:
            logits = logits + shared + (HIT_BIAS + gain) * chances
        return {
            "logits": by_family(logits).transpose(1, 2).flatten(1),
            "value": self.value(torch.cat([by_family(units).sum(1) / 4, table.relu()], 1)),
            "belief": torch.cat([parts["hand"][:, None], belief.transpose(1, 2).flatten(2)], 1),
        }


class GRUNetwork(nn.Module):
    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.events, self.head = FamilyEvents(layout, width), FamilyHead(layout, width, 2 * width)
        self.gru = nn.GRU(width, width, batch_first=True)

    def forward(self, observations: Tensor) -> dict[str, Tensor]:
        return self.head(self.gru(self.events(observations))[0][:, -1], observations)


class TransformerNetwork(nn.Module):
    """A transformer with no positional encoding, since each token already includes its age."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        if width % 4:
            raise ParlourError("a transformer's width must be a multiple of its 4 heads")
        self.events, self.head = FamilyEvents(layout, width), FamilyHead(layout, width, 2 * width)
        self.attention = nn.TransformerEncoderLayer(width, 4, 2 * width, 0, batch_first=True)

    def forward(self, observations: Tensor) -> dict[str, Tensor]:
        return self.head(self.attention(self.events(observations)).mean(1), observations)


def _parts(layout: Layout, observations: Tensor) -> Parts:
    """Like `Layout.split`, but tolerates missing or differently shaped parts in a user's game."""
    players, (families, roles) = layout.players, layout.rules.deck.shape
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_BY_CARD, (families * roles,))
    shapes |= dict.fromkeys(("laid", "face_up"), (players, families))
    shapes |= {"pile": (1,), "size": (players, 1)}
    parts = {
        name if part.shape[1:] == shapes.get(name, part.shape[1:]) else f"other {name}": part
        for name, part in layout.split(observations).items()
    }
    for name, value in (("hand", 0), ("size", 1 / players)):
        if name not in parts:
            parts[name] = observations.new_full((observations.shape[0], *shapes[name]), value)
    return parts


def _held(layout: Layout, parts: Parts) -> Tensor:
    """For each family of each row, 1 if a move might name it."""
    held = parts["hand"].reshape(-1, layout.rules.deck.shape[1]).amax(1)
    return held if layout.rules.spec.rule_set in _NAME_HELD_FAMILIES else torch.ones_like(held)


def _families_read(layout: Layout, held: Tensor) -> Tensor:
    """Flat indices `row * families + family`. Export needs fixed sizes, so it reads them all."""
    if torch.compiler.is_exporting() or layout.rules.spec.rule_set not in _NAME_HELD_FAMILIES:
        return torch.arange(held.shape[0], device=held.device)
    return held.nonzero()[:, 0]


def _newest(marked: Tensor, count: int) -> Tensor:
    """The indices of the first `count` true values in each row, padded with the row's length."""
    length, ranks = marked.shape[1], marked.long().cumsum(1) * marked
    places = torch.arange(length, device=marked.device).expand_as(ranks)
    found = ranks.new_full((ranks.shape[0], count + 2), length)
    return found.scatter(1, ranks.clamp(max=count + 1), places)[:, 1:-1]


def _cards(parts: Parts, roles: int) -> Tensor:
    return torch.cat([parts[name].reshape(-1, roles) for name in _BY_CARD if name in parts], 1)


def _context(parts: Parts) -> Tensor:
    """Features of the whole game. Sizes are shares of the deck, so they are scaled up to cards."""
    sizes = parts["size"].flatten(1) * parts["hand"].shape[1] / 4
    rest = [parts[name].flatten(1) for name in parts if name not in _NOT_CONTEXT]
    return torch.cat([sizes - sizes.mean(1, keepdim=True), *rest], 1)


def _unseen(parts: Parts, roles: int) -> Tensor:
    """The cards that are neither in the observer's hand nor played or laid down."""
    laid = parts["laid"].sum(1).repeat_interleave(roles, 1) if "laid" in parts else 0
    return (1 - parts["hand"] - parts.get("down", laid)).relu()
