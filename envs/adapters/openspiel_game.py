"""Parlour's games in OpenSpiel. Importing this registers them, as `parlour_sevens` and so on."""

import functools
import urllib.parse
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from parlour.core.errors import ParlourError, quote
from parlour.core.files import parse_json
from parlour.envs.spec.catalog import GAMES
from parlour.envs.spec.layout import LONGEST_HISTORY, Layout, env_layout, layout_of
from parlour.envs.spec.rules import Rules, setup_of, usual_rules

from .game_tree import CHANCE, TERMINAL, Node

# `rules` is JSON, percent-encoded, since OpenSpiel splits a game's name at commas and brackets.
_PARAMETERS = {"players": 4, "rules": "", "encoding": "knowledge", "history_length": 0}
_LONGEST = 2**30


def _recalling_layout(rules: Rules, history_length: int | None) -> Layout | None:
    """Return an `events` layout that holds a whole game, or None if a game can be too long."""
    setup, asked = setup_of(rules), layout_of(rules, "events", history_length)
    if setup.most_hands > 1 or setup.longest_hand > LONGEST_HISTORY:
        return None
    return layout_of(rules, "events", max(asked.history_length, setup.longest_hand))


def _game_type(rules: Rules) -> Any:
    kinds = pyspiel.GameType
    return kinds(
        short_name=f"parlour_{rules.game}",
        long_name=rules.spec.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=rules.spec.players[-1],
        min_num_players=rules.spec.players[0],
        provides_information_state_string=True,
        provides_information_state_tensor=_recalling_layout(rules, None) is not None,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


class SpielGame(pyspiel.Game):
    def __init__(self, game: str, parameters: dict[str, Any]) -> None:
        options = parse_json(urllib.parse.unquote(parameters["rules"]) or "{}", "rules")
        self.rules = rules = Rules(game, parameters["players"], options)
        length = parameters["history_length"] or None
        self._recalled = _recalling_layout(rules, length)
        # If the information state has a tensor, accept `history_length` with any encoding.
        self._now = (layout_of if self._recalled else env_layout)(
            rules, parameters["encoding"], length
        )
        setup, cards, par = setup_of(rules), len(rules.deck.cards), 1 / rules.players
        sizes = pyspiel.GameInfo(
            num_distinct_actions=rules.actions,
            max_chance_outcomes=cards,
            num_players=rules.players,
            min_utility=-par,
            max_utility=1 - par,
            utility_sum=0.0,
            max_game_length=min(setup.most_hands * setup.longest_hand, _LONGEST),
        )
        super().__init__(_game_type(rules), sizes, parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.rules.game, self.get_parameters())

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return setup_of(self.rules).most_hands * len(self.rules.deck.cards)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "Observer | None":
        """Make an observer of the public facts and one hand. Return None for any other type."""
        if isinstance(iig_obs_type, dict):  # For its default observer, OpenSpiel passes no type.
            iig_obs_type, params = None, iig_obs_type
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params:
            raise ParlourError(f"an observer takes no parameters, so not {quote(params)}")
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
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
        """Return a seat's position, which a Parlour bot needs in order to move."""
        if self.node.player == CHANCE:
            raise ParlourError("the cards are still being dealt")
        return self.node.in_play.position(seat)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """Sample a state with the same information state for the player, in the current hand."""
        if self.is_terminal():  # Final scores can reveal cards that a position does not.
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
    """An observer whose tensor is the one-hot seat, then an observation (zeros during a deal).

    If `layout` is None, the observer provides only a string.
    """

    def __init__(self, layout: Layout | None, perfect_recall: bool) -> None:
        self._layout, self._perfect_recall = layout, perfect_recall
        self.tensor: Any = None
        self.dict: dict[str, Any] = {}
        if layout:
            self.tensor = np.zeros(layout.players + layout.width, np.float32)
            player, observation = np.split(self.tensor, [layout.players])
            self.dict = {"player": player, "observation": observation}

    def set_from(self, state: SpielState, player: int) -> None:
        if self._layout is None:
            raise ParlourError(
                f"no tensor can recall a whole game of {state.node.rules}: "
                'use the observation tensor, with encoding="events" for the latest events'
            )
        self.tensor[:], self.dict["player"][player] = 0, 1
        if state.node.player != CHANCE:
            seen = state.node.in_play.observe(player, self._layout)
            self.dict["observation"][:] = seen["observation"]

    def string_from(self, state: SpielState, player: int) -> str:
        if self._perfect_recall:
            return state.node.information_state(player)
        if state.node.player == CHANCE:
            return f"seat {player}; hand {state.node.hand + 1} is being dealt"
        return state.node.in_play.render(player)


for _game in GAMES:
    # OpenSpiel frees each factory after Python has shut down. That is safe only for a class.
    _maker = type(
        _game, (SpielGame,), {"__init__": functools.partialmethod(SpielGame.__init__, _game)}
    )
    pyspiel.register_game(_game_type(usual_rules(_game)), _maker)
