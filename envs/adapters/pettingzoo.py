"""The PettingZoo envs: turn by turn (AEC), and parallel."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from parlour.core.errors import ParlourError, quote, suggest
from parlour.envs.dealing import SEED_BITS, check_seed, forfeits
from parlour.envs.engine.records import Array
from parlour.envs.engine.stepping import FORFEITED, PAID
from parlour.envs.errors import IllegalMove
from parlour.envs.game import Game
from parlour.envs.render import check_render_mode, rendered
from parlour.envs.spec.layout import env_layout, state_layout
from parlour.envs.spec.rules import Rules, check_action, check_seat
from parlour.envs.step import Reward, reward_weights

from .spaces import MOST_REDEALS, RENDERING, box_of, first_hand, spaces_of

Observation = dict[str, Array]


class _AllSeatsEnv:
    """What both envs share. `game` is the game in play, and knows every hand."""

    game: Game

    def __init__(
        self,
        game: str,
        players: int = 4,
        encoding: str = "knowledge",
        *,
        history_length: int | None = None,
        canonical: bool = False,
        reward: Reward = "win",
        illegal: str = "raise",
        render_mode: str | None = None,
        render_seat: int | None = None,
        **rules: Any,
    ) -> None:
        self.rules = Rules.of(game, players, **rules)
        self.layout = env_layout(self.rules, encoding, history_length, canonical)
        reward_weights(reward)
        forfeits(illegal)
        self._reward, self._illegal = reward, illegal
        self.render_mode = check_render_mode(render_mode)
        if render_seat is not None:
            render_seat = check_seat(self.rules, render_seat, "render_seat")
            if render_mode is None:
                raise ParlourError("render_seat has no effect without a render_mode")
        self.render_seat = render_seat
        self.metadata = {**RENDERING, "name": self.rules.spec.env_id, "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces: dict[str, spaces.Space[Any]] = {}
        self.action_spaces: dict[str, spaces.Space[Any]] = {}
        for agent in self.possible_agents:
            self.observation_spaces[agent], self.action_spaces[agent] = spaces_of(self.layout)
        self.state_space = box_of(state_layout(self.rules))
        self._random: np.random.Generator | None = None
        self._dealt = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Observation:
        if not self._dealt or agent not in self._seats:
            self._check_dealt()
            raise ParlourError(f"unknown agent {quote(agent)}: {suggest(agent, self._seats)}")
        return self.game.observe(self._seats[agent], self.layout)

    def state(self) -> Array:
        """Every hand and the table, for critics."""
        self._check_dealt()
        return self.game.state()

    def render(self) -> Any:
        self._check_dealt()
        return rendered(self.game.scene(self.render_seat), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _check_dealt(self) -> None:
        if not self._dealt:
            raise ParlourError("call reset() first")

    def _plain(self, action: Any) -> Any:
        """What the mover's action in the canonical order stands for."""
        orders = self.game.action_order(self.game.seat or 0, self.layout)
        return int(orders[check_action(self.rules, action)])

    def _deal(self, seed: int | None, options: dict[str, Any] | None) -> None:
        # Entropy is not drawn before now, so that copies of a new env deal different games.
        if seed is not None or self._random is None:
            self._random = np.random.default_rng(check_seed(seed))
        for _ in range(MOST_REDEALS):  # A hand can be over at the deal, and a reset cannot.
            if seed is None:
                seed = int(self._random.integers(2**SEED_BITS))
            game = Game(
                self.rules, seed, illegal=self._illegal, reward=self._reward, **first_hand(options)
            )
            if not game.over:
                break
            seed = None
        else:
            raise ParlourError("these games always end before the first move")
        self.game, self.agents, self._dealt = game, list(self.possible_agents), True
        if self.render_mode == "human":
            self.render()

    def _infos(self, fouler: str | None = None) -> dict[str, dict[str, Any]]:
        stalled = self.game.over and self.game.stalled
        return {agent: {"illegal": agent == fouler, "stalled": stalled} for agent in self.agents}


class TurnEnv(_AllSeatsEnv, AECEnv[str, Observation, Any]):
    """See `make` for the arguments."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._deal(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = self._infos()
        self.agent_selection = self.possible_agents[self.game.seat or 0]
        self._paid, self._skip_agent_selection = False, None

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_dealt()
        agent = self.agent_selection
        seen, reward = self.observe(agent) if observe else None, self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._check_dealt()  # With no agents yet, a loop would end without a word.
        return super().agent_iter(max_iter)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ParlourError("call reset() first")
        agent, game = self.agent_selection, self.game
        if self.terminations[agent] or self.truncations[agent]:
            if not game.over:  # A wrapper ended this agent's game, and the rest cannot go on.
                self.truncations |= {
                    name: True for name in self.agents if not self.terminations[name]
                }
            self._was_dead_step(action)
            return
        game.step(self._plain(action) if self.layout.canonical else action)
        outcome = game._outcome
        self._cumulative_rewards[agent] = 0.0
        if outcome & PAID or self._paid:  # Most moves pay nothing, and leave the dicts alone.
            self._paid = bool(outcome & PAID)
            self.rewards = dict(zip(self.agents, game.rewards.tolist(), strict=True))
            self._accumulate_rewards()
        if outcome & FORFEITED or self.infos[agent]["illegal"]:
            self.infos[agent] = {"illegal": bool(outcome & FORFEITED), "stalled": False}
        seat = game.seat
        if seat is None:
            self.terminations = dict.fromkeys(self.agents, True)
            self.infos = {
                name: info | {"stalled": game.stalled} for name, info in self.infos.items()
            }
        else:
            self.agent_selection = self.possible_agents[seat]
        if self.render_mode == "human":
            self.render()


class SimultaneousEnv(_AllSeatsEnv, ParallelEnv[str, Observation, Any]):
    """Every agent observes at every step; only the mover's action counts."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Any]:
        self._deal(seed, options)
        return {agent: self.observe(agent) for agent in self.agents}, self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise ParlourError("call reset() first")
        agents, mover = self.agents, self.agents[self.game.seat or 0]
        if mover not in actions:
            raise IllegalMove(f"it is {mover}'s turn, but it has no action")
        self.game.step(self._plain(actions[mover]) if self.layout.canonical else actions[mover])
        infos = self._infos(mover if self.game.forfeited else None)
        if self.game.over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        observations = {agent: self.observe(agent) for agent in agents}
        rewards = dict(zip(agents, self.game.rewards.tolist(), strict=True))
        terminations = dict.fromkeys(agents, self.game.over)
        return observations, rewards, terminations, dict.fromkeys(agents, False), infos


def make(game: str, players: int = 4, encoding: str = "knowledge", **options: Any) -> TurnEnv:
    """Make a PettingZoo env in which the agents take turns.

    Args:
        game: A name in `GAMES`.
        players: From 2 to 8.
        encoding: A name in `ENCODINGS`.
        **options: The game's rule options; `history_length`, `canonical`, `reward` and `illegal`,
            as for `batch`; `render_mode`; and `render_seat`, without which a render opens every
            hand.

    Returns:
        An `AECEnv`, whose agents are `player_0` onward.
    """
    return TurnEnv(game, players, encoding, **options)


def make_parallel(
    game: str, players: int = 4, encoding: str = "knowledge", **options: Any
) -> SimultaneousEnv:
    """Make a PettingZoo env in which every agent observes at every step.

    Args:
        game: A name in `GAMES`.
        players: From 2 to 8.
        encoding: A name in `ENCODINGS`.
        **options: As for `make`.

    Returns:
        A `ParallelEnv`, in which only the mover's action counts.
    """
    return SimultaneousEnv(game, players, encoding, **options)
