"""What Sevens adds to the engine's records. `scores` holds the totals of earlier hands."""

from parlour.envs.engine.rule_set import RuleSet

NO_RANK = -1

SEVENS = RuleSet(
    "sevens",
    rules=[
        ("opening", "i8"),  # The cards that may go first.
        ("hands", "i2"),
        ("knocks_first", "?"),  # The dealer's left starts, and may have no card that opens.
        ("holder_starts", "?"),
        ("seven_of_diamonds", "?"),
        ("pips", "?"),
    ],
    public=[("playable", "i8"), ("pivot", "i8")],  # The rank that starts a row, once it is known.
)
