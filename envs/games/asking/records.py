"""What the asking games add to the engine's records."""

from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.engine.simd import LANES

MOST_FAMILIES, MOST_ROLES = 15, 6  # A family's cards fit the lanes, and the families `put_few`.
MOST_HANDS = 100  # A table that can only ever tie must still end.

ASKING = RuleSet(
    "asking",
    rules=[
        ("stall_limit", "i4"),
        ("asked_goes_next", "?"),
        ("lucky_draw", "?"),
        ("fishing_penalty", "?"),
        ("replacements", "?"),
        ("open_memory", "?"),
        ("replay_ties", "?"),
    ],
    public=[
        ("drawer", "i8"),  # The seat that owes a draw.
        ("wanted", "i8"),  # The card that it missed.
        ("quiet", "i8"),  # Asks and fouls since the last family or draw.
        ("draws", "i1", MAX_SEATS),
        ("shown", "i8", MAX_SEATS),  # In each family present here, the seat holds one of these.
        ("asked", "i8", MAX_SEATS),
        ("denied", "i8", MAX_SEATS),  # At any time in this hand; `lacks` is since its last draw.
        # How often the seat had drawn when it last denied a card. It is read a lane at a time.
        ("denied_at", "i1", (MAX_SEATS, MAX_CARDS + LANES)),
    ],
)
