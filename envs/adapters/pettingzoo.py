"""The PettingZoo envs: turn by turn (AEC), and Parallel."""

import sys
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from parlour.core.errors import ParlourError, check_flag, quote, suggest
from parlour.envs.dealing import SEED_BITS, check_seed
from parlour.envs.engine.records import Array
from parlour.envs.engine.stepping import FORFEITED, PAID
from parlour.envs.errors import IllegalMove
from parlour.envs.game import Game
from parlour.envs.render import check_render_mode, rendered
from parlour.envs.spec.layout import env_layout, state_layout
from parlour.envs.spec.rules import Rules, check_seat
from parlour.envs.step import Reward, reward_weights

from .spaces import MOST_REDEALS, box_of, check_penalty, new_metadata, spaces_of
from .starts import read_start

Info = dict[str, Any]
_REWARDED = PAID | FORFEITED
WAIT = 0
"""In a Parallel env, the only legal action of an agent that is not to move. It does nothing."""


class _InfoWithSecondMask(Info):
    """An info dict for envs whose observation also has the mask. Only `items()` omits the mask.

    TorchRL's `PettingZooWrapper` reads infos through `items()`, and raises a `TypeError` if it
    finds a mask in both places.
    """

    __slots__ = ()

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "action_mask"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class _AllSeatsEnv:
    """The base of the AEC and Parallel envs. `game` is the current game, and knows every hand."""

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
        flat: bool = False,
        illegal: str | None = None,
        illegal_penalty: float = 0,
        state_per_agent: bool = False,
        render_mode: str | None = None,
        render_seat: int | None = None,
        **rules: Any,
    ) -> None:
        self.rules = Rules.of(game, players, **rules)
        self.layout = env_layout(self.rules, encoding, history_length, canonical)
        reward_weights(reward)
        if illegal is None:
            illegal = "forfeit" if check_penalty(illegal_penalty, "forfeit") else "raise"
        self._reward, self._flat = reward, check_flag("flat", flat)
        self._info_type = dict if flat else _InfoWithSecondMask
        self._illegal, self._penalty = illegal, check_penalty(illegal_penalty, illegal)
        self.render_mode = check_render_mode(render_mode)
        if render_seat is not None:
            render_seat = check_seat(self.rules, render_seat, "render_seat")
            if render_mode is None:
                raise ParlourError("render_seat has no effect without a render_mode")
        self.render_seat = render_seat
        name = self.rules.spec.env_id.removesuffix("-v0")
        self.metadata = new_metadata(name=name, is_parallelizable=False)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces: dict[str, spaces.Space[Any]] = {}
        self.action_spaces: dict[str, spaces.Space[Any]] = {}
        for agent in self.possible_agents:
            self.observation_spaces[agent], self.action_spaces[agent] = spaces_of(self.layout, flat)
        self._state_per_agent = check_flag("state_per_agent", state_per_agent)
        rows = (self.rules.players,) if state_per_agent else ()
        self.state_space = box_of(state_layout(self.rules), *rows)
        self._random: np.random.Generator | None = None
        self._dealt = False
        self._unread_by: str | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Any:
        seen = self._seen_by(self._seat_of(agent))
        return seen["observation"] if self._flat else seen

    def state(self, agent: str | None = None) -> Array:
        """Every hand and the public facts, for critics.

        An agent's state has the seats and the cards in the same order as its observation.
        """
        self._check_dealt()
        if agent is not None:
            return self.game.state(self._seat_of(agent), self.layout)
        if self._state_per_agent:
            return np.stack([self.state(agent) for agent in self.possible_agents])
        return self.game.state()

    def render(self) -> Any:
        self._check_dealt()
        return rendered(self.game.scene(self.render_seat), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _check_dealt(self) -> None:
        if not self._dealt:
            raise ParlourError("call reset() first")

    def _seat_of(self, agent: str) -> int:
        self._check_dealt()
        if agent not in self._seats:
            raise ParlourError(f"unknown agent {quote(agent)}: {suggest(agent, self._seats)}")
        return self._seats[agent]

    def _seen_by(self, seat: int) -> dict[str, Array]:
        return self.game.observe(seat, self.layout)

    def _deal(self, seed: int | None, options: dict[str, Any] | None) -> None:
        start = read_start(options, self.rules)
        settings = self._illegal, self._reward, self.layout
        # An unseeded env draws its seed at the first reset, so copies made before that differ.
        if seed is not None or self._random is None:
            self._random = np.random.default_rng(check_seed(seed))
        for _ in range(MOST_REDEALS):  # Deal again if a game is over as soon as it is dealt.
            if seed is None:
                seed = int(self._random.integers(2**SEED_BITS))
            if "position" in start:
                game = start["position"].sample_deals(1, seed).game(0)
                game._configure(*settings)
            else:
                game = Game(self.rules, seed, start.get("deck"), start.get("dealer"), *settings)
            if not game.over:
                break
            seed = None
        else:
            raise ParlourError("these games always end before the first move")
        self.game, self.agents, self._dealt = game, list(self.possible_agents), True
        if self.render_mode == "human":
            self.render()

    def _info(self, mask: Array, to_move: bool) -> Info:
        """TorchRL needs numeric values, and the same keys after a reset as after every step."""
        return self._info_type(
            action_mask=mask, to_move=to_move, illegal=False, stalled=False, won=False
        )

    def _note_result(self, infos: dict[str, Info]) -> None:
        winners, stalled = self.game.winners, self.game.stalled
        for agent, info in infos.items():
            infos[agent] = self._info_type(info, stalled=stalled, won=self._seats[agent] in winners)


class TurnEnv(_AllSeatsEnv, AECEnv[str, Any, Any]):
    """See `make` for the arguments. A step takes only microseconds, so avoid extra calls here."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._deal(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        waiting = self._info(np.zeros(self.rules.actions, np.int8), False)
        self.infos = {agent: self._info_type(waiting) for agent in self.agents}
        self._waiting_infos = self.infos.copy()
        self._rewarded, self._had_illegal, self._skip_agent_selection = 0, False, None
        self._seat_pairs = tuple(self._seats.items())
        self._select(self.game._seat)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, Info]:
        agent = self._unread_by
        if observe and agent and agent is self.agent_selection:
            seen, self._unread_by = self._unread, None
        else:
            self._check_dealt()
            agent = self.agent_selection
            seen = self.observe(agent) if observe else None
        reward = self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._check_dealt()  # Before a reset there are no agents, so a loop would end silently.
        return self._turns(max_iter)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ParlourError("call reset() first")
        agent, game = self.agent_selection, self.game
        if self.terminations[agent] or self.truncations[agent]:
            if not game.over:  # A wrapper ended this agent's game, and the others cannot go on.
                self.truncations |= {
                    name: True for name in self.agents if not self.terminations[name]
                }
            self._was_dead_step(action)
            return
        game.step(action, self.layout)
        outcome, seat, returns = game._outcome, game._seat, self._cumulative_rewards
        returns[agent] = 0.0
        if outcome & _REWARDED or self._rewarded:  # Otherwise the rewards are still zeros.
            self._rewarded, values = outcome & _REWARDED, game._rewards.tolist()
            self.rewards = rewards = self.rewards.copy()
            for name, index in self._seat_pairs:
                rewards[name] = reward = values[index]
                returns[name] += reward
        if outcome & FORFEITED or self._had_illegal:
            self._note_legality(agent)
        self.infos[agent] = self._waiting_infos[agent]
        if seat >= 0:
            self._select(seat)
        else:
            self.terminations, self._unread_by = dict.fromkeys(self.agents, True), None
            self._note_result(self.infos)
        if self.render_mode == "human":
            self.render()

    def _note_legality(self, agent: str) -> None:
        self._had_illegal, illegal = True, self.game.forfeited
        self._waiting_infos[agent] = self._info_type(self._waiting_infos[agent], illegal=illegal)
        self.rewards[agent] -= self._penalty * illegal
        self._cumulative_rewards[agent] -= self._penalty * illegal

    def _turns(self, most: int) -> Iterator[str]:
        for _ in repeat(None, min(most, sys.maxsize)):
            if not self.agents:
                return
            yield self.agent_selection

    def _select(self, seat: int) -> None:
        """Select the next mover. Its info needs the mask, so observe now and cache it for `last`.

        In the canonical order, `Game.step` has already computed that observation.
        """
        self.agent_selection = self._unread_by = agent = self.possible_agents[seat]
        game = self.game
        seen, game._unread = game._unread or game.observe(seat, self.layout), None
        self._unread: Any = seen["observation"] if self._flat else seen
        self.infos[agent] = info = self._info_type(self._waiting_infos[agent])
        info["action_mask"] = seen["action_mask"]
        info["to_move"] = True


class SimultaneousEnv(_AllSeatsEnv, ParallelEnv[str, Any, Any]):
    """See `make_parallel`."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Any]:
        self._deal(seed, options)
        return self._observe_all()

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise ParlourError("call reset() first")
        agents, game = self.agents, self.game
        mover = agents[game.seat or 0]
        if mover not in actions:
            raise IllegalMove(f"it is {mover}'s turn, but it has no action")
        game.step(actions[mover], self.layout)
        observations, infos = self._observe_all()
        rewards = dict(zip(agents, game.rewards.tolist(), strict=True))
        if game.forfeited:
            rewards[mover] -= self._penalty
            infos[mover]["illegal"] = True
        if game.over:
            self.agents = []
            self._note_result(infos)
        if self.render_mode == "human":
            self.render()
        terminations, truncations = dict.fromkeys(agents, game.over), dict.fromkeys(agents, False)
        return observations, rewards, terminations, truncations, infos

    def _seen_by(self, seat: int) -> dict[str, Array]:
        seen = self.game.observe(seat, self.layout)
        if seat != self.game.seat:  # Libraries sample for every agent, and fail on an empty mask.
            seen["action_mask"][WAIT] = 1
        return seen

    def _observe_all(self) -> tuple[dict[str, Any], dict[str, Info]]:
        observations, infos, mover = {}, {}, self.game.seat
        for agent, seat in self._seats.items():
            seen = self._seen_by(seat)
            observations[agent] = seen["observation"] if self._flat else seen
            infos[agent] = self._info(seen["action_mask"], seat == mover)
        return observations, infos


def make(game: str, players: int = 4, encoding: str = "knowledge", **options: Any) -> TurnEnv:
    """Make a PettingZoo `AECEnv`, whose agents are `player_0` onward.

    `options` are the game's rule options, and `history_length`, `canonical`, `reward`, `flat`,
    `illegal`, `illegal_penalty`, `state_per_agent`, `render_mode` and `render_seat`.
    """
    return TurnEnv(game, players, encoding, **options)


def make_parallel(
    game: str, players: int = 4, encoding: str = "knowledge", **options: Any
) -> SimultaneousEnv:
    """Make a PettingZoo `ParallelEnv`. The arguments are those of `make`.

    Every agent observes at every step. An agent that is not to move has one legal action, 0, which
    does nothing.
    """
    return SimultaneousEnv(game, players, encoding, **options)
