"""The games: one at a time, in batches, and as PettingZoo and Gymnasium envs."""

from .batched import Batch, Step, batch
from .dealing import held_out_deals
from .encodings import ENCODINGS, Layout, layout_of, state_layout
from .errors import IllegalMove, ParlourError, PositionError
from .game import Game, new_game
from .multi_agent import make, make_parallel
from .position_format import position_schema
from .positions import read_position
from .records import load_record, record_of, save_record
from .registration import register_ids
from .rules import GAMES, Rules
from .solo import Pool
from .view import Deals, View

__all__ = [
    "ENCODINGS",
    "GAMES",
    "Batch",
    "Deals",
    "Game",
    "IllegalMove",
    "Layout",
    "ParlourError",
    "Pool",
    "PositionError",
    "Rules",
    "Step",
    "View",
    "batch",
    "held_out_deals",
    "layout_of",
    "load_record",
    "make",
    "make_parallel",
    "new_game",
    "position_schema",
    "read_position",
    "record_of",
    "save_record",
    "state_layout",
]

register_ids()
