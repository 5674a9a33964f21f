"""Our games as OpenSpiel's. Importing this registers them, as `parlour_sevens` and so on."""

import functools
import json
import urllib.parse
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from parlour.core.errors import ParlourError
from parlour.core.files import parse_json
from parlour.envs.spec.catalog import GAMES
from parlour.envs.spec.layout import Layout, layout_of
from parlour.envs.spec.rules import PLAYERS, Rules

from .game_tree import CHANCE, TERMINAL, Node

# `rules` is JSON, percent-encoded, since OpenSpiel splits a game's name at commas and brackets.
_PARAMETERS = {"players": 4, "rules": "", "encoding": "knowledge", "history_length": 0}
_LONGEST = 2**30


def _game_type(game: str) -> Any:
    kinds = pyspiel.GameType
    return kinds(
        short_name=f"parlour_{game}",
        long_name=GAMES[game],
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=PLAYERS[-1],
        min_num_players=PLAYERS[0],
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


def game_for(rules: Rules, encoding: str, history_length: int | None) -> "SpielGame":
    parameters = {
        "players": rules.players,
        "rules": urllib.parse.quote(json.dumps(rules.changed)) if rules.changed else "",
        "encoding": encoding,
        "history_length": history_length or 0,
    }
    return SpielGame(rules.game, parameters)


class SpielGame(pyspiel.Game):
    def __init__(self, game: str, parameters: dict[str, Any]) -> None:
        options = parse_json(urllib.parse.unquote(parameters["rules"]) or "{}", "rules")
        self.rules = rules = Rules(game, parameters["players"], options)
        length = parameters["history_length"] or None
        self._now = layout_of(rules, parameters["encoding"], length)
        self._recalled = layout_of(rules, "events", length)
        cards, par = len(rules.deck.cards), 1 / rules.players
        # Each card is drawn once and laid once at most, and fruitless moves between are limited.
        moves = 2 * cards * (rules.option("stall_limit") or 1)
        self._hands = 100 if rules.option("tiebreak") == "replay" else rules.option("hands") or 1
        sizes = pyspiel.GameInfo(
            num_distinct_actions=rules.actions,
            max_chance_outcomes=cards,
            num_players=rules.players,
            min_utility=-par,
            max_utility=1 - par,
            utility_sum=0.0,
            max_game_length=min(self._hands * moves, _LONGEST),
        )
        super().__init__(_game_type(game), sizes, parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.rules.game, self.get_parameters())

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self._hands * len(self.rules.deck.cards)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "Observer":
        if isinstance(iig_obs_type, dict):  # OpenSpiel leaves the type out for its default.
            iig_obs_type, params = None, iig_obs_type
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        one_seat = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or not one_seat:
            raise ParlourError("an observer sees the table and one hand, and takes no parameters")
        return Observer(self._recalled if kind.perfect_recall else self._now, kind.perfect_recall)


class SpielState(pyspiel.State):
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.node = Node(game.rules)

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.node.chances()

    def _legal_actions(self, _player: int) -> list[int]:
        return self.node.actions()

    def _apply_action(self, action: int) -> None:
        self.node = self.node.child(action)

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self.node.rules
        if player == CHANCE:
            return f"deal {rules.deck.cards[action]}"
        return " ".join(map(str, rules.move_of(action, player).values()))

    def returns(self) -> list[float]:
        return self.node.returns()

    def position(self, seat: int) -> dict[str, Any]:
        """What a Parlour bot needs to move here."""
        if self.node.player == CHANCE:
            raise ParlourError("the cards are still being dealt")
        return self.node.in_play.position(seat)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that the player cannot tell from this one. Earlier hands stay as they were."""
        if self.is_terminal():  # The final scores can tell more than a position holds.
            return self.clone()
        node, state = self.node, self.get_game().new_initial_state()
        history = iter(self.history())
        while state.node.hand < node.hand:
            state.apply_action(next(history))
        if node.player == CHANCE:  # Nobody has looked at a card yet.
            while state.is_chance_node() and len(state.node.cards) < len(node.cards):
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), sampler())[0])
            return state if state.node.player == CHANCE else self.clone()
        cards = node.other_deal(player, int(sampler() * 2**53))
        while state.is_chance_node():
            state.apply_action(cards[len(state.node.cards)])
        for action in node.moves:
            state.apply_action(action)
        return state

    def __str__(self) -> str:
        return f"history {self.history_str()}" + (
            "" if self.node.player == CHANCE else f"\n{self.node.in_play.render()}"
        )


class Observer:
    """Its tensor is the seat, one-hot, then an observation, which is blank during a deal."""

    def __init__(self, layout: Layout, perfect_recall: bool) -> None:
        self._layout, self._perfect_recall = layout, perfect_recall
        self.tensor = np.zeros(layout.players + layout.width, np.float32)
        self.dict = {
            "player": self.tensor[: layout.players],
            "observation": self.tensor[layout.players :],
        }

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:], self.dict["player"][player] = 0, 1
        if state.node.player != CHANCE:
            seen = state.node.in_play.observe(player, self._layout)
            self.dict["observation"][:] = seen["observation"]

    def string_from(self, state: SpielState, player: int) -> str:
        if state.node.player == CHANCE:
            return f"seat {player}; hand {state.node.hand + 1} is being dealt"
        game = state.node.in_play
        return game.information_state(player) if self._perfect_recall else game.render(player)


for _game in GAMES:
    # OpenSpiel lets go of these after Python has shut down, which only a class survives.
    _maker = type(
        _game, (SpielGame,), {"__init__": functools.partialmethod(SpielGame.__init__, _game)}
    )
    pyspiel.register_game(_game_type(_game), _maker)
