"""Features of the scores and the turn order, which both networks of the asking games read."""

from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array, Record

from .reading import of_seat

Scores = namedtuple("Scores", "score margin margin_to_left left left_each team_lead")
Rival = namedtuple("Rival", "lead partner active is_next turn")


@inlined
def _score(offsets: Record, seen: Array, seat: int) -> float:
    """Half the number of families that the seat has laid."""
    return of_seat(offsets, seen, seat, offsets.score) * offsets.families / 2


@inlined
def scores_of(offsets: Record, seen: Array) -> tuple[Scores, int]:
    """The observer's score features, and the bit set of other seats that still hold cards."""
    own = ours = laid = _score(offsets, seen, 0)
    margin, teams, active = -np.inf, 0.0, 0
    for seat in range(1, offsets.players):
        score, partner = _score(offsets, seen, seat), of_seat(offsets, seen, seat, offsets.partner)
        margin, teams = max(margin, score - own), max(teams, partner)
        ours, laid = ours + score * partner, laid + score
        active |= (of_seat(offsets, seen, seat, offsets.size) > 0) << seat
    left = offsets.families / 2 - laid
    to_left, each = min(max(margin / (left + 0.25), -2), 2), 2 * left / offsets.players
    return Scores(own, margin, to_left, left / 2, each, (2 * ours - laid) * teams), active


@inlined
def rival_of(offsets: Record, seen: Array, seat: int, active: int) -> Rival:
    turn = count(active & (2 << seat) - 1)
    lead = _score(offsets, seen, seat) - _score(offsets, seen, 0)
    partner = of_seat(offsets, seen, seat, offsets.partner)
    return Rival(lead, partner, active >> seat & 1, turn == 1, turn / max(count(active), 1))
