"""The games: one at a time, in batches, and as PettingZoo and Gymnasium envs."""

from parlour.core.errors import ParlourError

from . import games, kit  # noqa: F401 (each game registers itself)
from .adapters.openspiel import make_openspiel
from .adapters.pettingzoo import make, make_parallel
from .batch import Batch, batch
from .dealing import held_out_deals
from .errors import IllegalMove, PositionError
from .game import Game, new_game
from .plugins import load_games, register_game
from .pool import Pool
from .positions.game_records import load_record, record_of, save_record
from .positions.reading import read_position
from .positions.schema import position_schema
from .positions.view import Deals, View
from .spec.catalog import GAMES
from .spec.layout import ENCODINGS, Layout, layout_of, state_layout
from .spec.rules import Rules
from .step import Step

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
    "make_openspiel",
    "make_parallel",
    "new_game",
    "position_schema",
    "read_position",
    "record_of",
    "register_game",
    "save_record",
    "state_layout",
]

load_games()
