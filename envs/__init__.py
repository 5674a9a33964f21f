from .batched import Batch, Step, batch
from .game import Game, new_game
from .rules import Rules, GAMES
from .errors import *
from .encodings import *
from .positions import read_position
from .view import View
from .dealing import held_out_deals
from .encodings import layout_of
