"""The Gymnasium vector env: many learners on one batch."""

import functools
import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parlour.core.errors import ParlourError, one_of, quote, whole
from parlour.envs.adapters.spaces import new_metadata, optional_seed
from parlour.envs.adapters.starts import Start, read_start
from parlour.envs.engine.records import Array
from parlour.envs.errors import IllegalMove

from .learner_games import LearnerGames, OnLearnerGames

Infos = dict[str, Any]
INFO_KEYS = "seat", "illegal", "stalled", "won", "action_mask"
_AUTORESET_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name)}
_FIXED = {
    *inspect.signature(LearnerGames).parameters,
    *("rules", "layout", "observation_space", "action_space", "action_masks", "np_random"),
}
# Before Gymnasium 1.4, RecordEpisodeStatistics miscounts under SAME_STEP. There we report the
# statistics ourselves, and that wrapper then raises an error, because its key is taken.
_REPORTS_EPISODES = gymnasium.__version__.startswith(("1.2.", "1.3."))


class LearnerVectorEnv(OnLearnerGames, VectorEnv[Any, Any, Any]):
    """By default a finished game is dealt again within the step, so every row has a legal move."""

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(games := LearnerGames(game, num_envs, **options))
        if not isinstance(autoreset_mode, AutoresetMode):
            name = one_of("autoreset_mode", autoreset_mode, _AUTORESET_MODES)
            autoreset_mode = _AUTORESET_MODES[name]
        self.num_envs, self.autoreset_mode = games.size, autoreset_mode
        self.metadata = new_metadata(autoreset_mode=autoreset_mode)
        self._most_steps = (
            np.inf
            if max_episode_steps in (None, -1)  # As in gymnasium.make.
            else whole("max_episode_steps", max_episode_steps, 1, 2**62)
        )
        self.single_observation_space = games.observation_space
        self.single_action_space = games.action_space
        self.observation_space = batch_space(games.observation_space, games.size)
        self.action_space = batch_space(games.action_space, games.size)
        self.episode_lengths = np.zeros(games.size, np.int64)
        self.episode_returns = np.zeros(games.size)
        self._awaits_reset: Array = np.zeros(games.size, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, Infos]:
        start = read_start(options, self.rules)
        return self.reset_games(self._reset_mask(options or {}), seed, start)

    def reset_games(
        self, chosen: Array, seed: Any, starts: Start | list[Start]
    ) -> tuple[Any, Infos]:
        """`reset` for the games that a mask chooses, with one start for all or one for each."""
        games, rows = self._games, chosen.nonzero()[0]
        listed = isinstance(seed, Sequence) or np.ndim(seed) > 0
        if listed and len(seed) != self.num_envs:
            raise ParlourError(f"seed must list {self.num_envs} seeds, not {quote(seed)}")
        seed = seed if listed else optional_seed(seed)
        if isinstance(starts, dict) and not listed and chosen.all():
            super().reset(seed=seed)
            games.reset(seed, starts)
        elif isinstance(starts, dict) and seed is None:
            games.check_playable()
            games.deal(rows, starts)
        else:
            places = rows.tolist()
            if listed:
                seeds = [optional_seed(seed[row]) for row in places]
            else:
                seeds = [None if seed is None else seed + row for row in places]
            each = [starts if isinstance(starts, dict) else starts[row] for row in places]
            games.reset_each(rows, seeds, each)
        self._begin_episodes(rows)
        observations, masks = games.observe()
        infos = self._infos(np.zeros((3, self.num_envs), bool), masks * chosen[:, None], chosen)
        return games.packed(observations, masks), infos

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Infos]:
        games = self._games
        rewards, (terminated, *outcome) = self._move(actions)
        truncated = self.episode_lengths >= self._most_steps
        ended = terminated | truncated
        final: Infos = {}
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._awaits_reset = ended
        elif len(rows := ended.nonzero()[0]):
            final = self._final_infos(outcome, ended, rows)
            games.deal(rows, {})
            self._begin_episodes(rows)
        observations, masks = games.observe()
        infos = self._infos(outcome, masks.copy(), np.ones(self.num_envs, bool)) | final
        return games.packed(observations, masks), rewards, terminated, truncated, infos

    def action_masks(self) -> Array:
        return self._games.masks()

    def render(self) -> tuple[Any, ...]:
        return tuple(self._games.render(row, self.render_mode) for row in range(self.num_envs))

    @functools.cached_property
    def envs(self) -> list["SubEnv"]:
        return [SubEnv(self, self._games, row) for row in range(self.num_envs)]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each game's attribute of that name, or what its method returns."""
        found = (getattr(env, name) for env in self.envs)
        return tuple(value(*args, **kwargs) if callable(value) else value for value in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ParlourError(f"set_attr needs {self.num_envs} values, not {len(values)}")
        for env, value in zip(self.envs, values, strict=True):
            setattr(env, name, value)

    def _reset_mask(self, options: dict[str, Any]) -> Array:
        mask = options.get("reset_mask", np.ones(self.num_envs, bool))
        form = (mask.dtype, mask.shape) if isinstance(mask, np.ndarray) else None
        if form != (bool, (self.num_envs,)) or not mask.any():
            raise ParlourError(
                f"reset_mask must be a NumPy array of {self.num_envs} booleans, "
                f"at least one of them true, not {quote(mask)}"
            )
        return mask

    def _move(self, actions: Any) -> tuple[Array, Array]:
        """Step the games in play, and deal those that ended at the last step."""
        games, waiting, playing = self._games, self._awaits_reset.nonzero()[0], None
        if len(waiting):
            if self.autoreset_mode == AutoresetMode.DISABLED:
                raise IllegalMove(f"game {waiting[0]} has ended: reset it, with a reset_mask")
            if np.shape(actions) != (self.num_envs,):
                raise IllegalMove(f"expected {self.num_envs} actions, not {quote(actions)}")
            playing = (~self._awaits_reset).nonzero()[0]
            actions = np.asarray(actions)[playing]
        rewards, outcome = games.step(actions, playing)
        self.episode_lengths += 1
        self.episode_returns += rewards
        self._render_for_humans(games.rows if playing is None else playing)
        if len(waiting):
            games.deal(waiting, {})
            self._begin_episodes(waiting)
        return rewards, outcome

    def _begin_episodes(self, rows: Array) -> None:
        self.episode_lengths[rows] = self.episode_returns[rows] = self._awaits_reset[rows] = 0
        self._render_for_humans(rows)

    def _render_for_humans(self, rows: Array) -> None:
        if self.render_mode == "human":
            for row in rows.tolist():
                self._games.render(row, self.render_mode)

    def _infos(self, outcome: Iterable[Array], masks: Array, present: Array) -> Infos:
        """As in Gymnasium's own vector envs, a game that is not `present` has zeros."""
        infos = dict(zip(INFO_KEYS, (self._games.seats * present, *outcome, masks), strict=True))
        return infos | {f"_{key}": present.copy() for key in infos}

    def _final_infos(self, outcome: list[Array], ended: Array, rows: Array) -> Infos:
        observations, masks = self._games.observe(rows)
        last_seen = np.full(self.num_envs, None)
        last_seen[rows] = np.fromiter(map(self._games.packed, observations, masks), object)
        all_masks = np.zeros((self.num_envs, masks.shape[1]), np.int8)
        all_masks[rows] = masks
        episode = {"r": self.episode_returns * ended, "l": self.episode_lengths * ended}
        return {
            **({"episode": episode, "_episode": ended.copy()} if _REPORTS_EPISODES else {}),
            "final_obs": last_seen,
            "_final_obs": ended.copy(),
            "final_info": self._infos(np.array(outcome) & ended, all_masks, ended),
            "_final_info": ended.copy(),
        }


class SubEnv:
    """One game of a vector env, for the methods by which frameworks address a single env.

    It stores a user's own attributes. The arguments that the env was made with cannot be set.
    """

    def __init__(self, vector: LearnerVectorEnv, games: LearnerGames, row: int) -> None:
        self._vector, self._games, self._row = vector, games, row
        self.rules, self.layout, self.render_mode = games.rules, games.layout, games.render_mode
        self.observation_space, self.action_space = games.observation_space, games.action_space
        self.metadata, self.spec = new_metadata(), vector.spec
        self._made = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and hasattr(self, "_made"):
            raise ParlourError(f"{name} cannot be set: make another env instead")
        super().__setattr__(name, value)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Infos]:
        games, row = self._games, self._row
        seeds = [seed] * games.size
        _, infos = self._vector.reset_games(
            games.rows == row, seeds, read_start(options, self.rules)
        )
        (observation,), (mask,) = games.observe(np.array([row]))
        return games.packed(observation, mask), info_list(infos)[row]

    def action_masks(self) -> Array:
        return self._games.masks()[self._row]

    def render(self) -> Any:
        return self._games.render(self._row, self._vector.render_mode)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def close(self) -> None:
        """There is nothing to release."""


def info_list(infos: Infos, rows: Array | slice = slice(None)) -> list[Infos]:
    """A vector env's infos in the form of a single env's, for every game or some."""
    columns = *(infos[key][rows].tolist() for key in INFO_KEYS[:-1]), infos["action_mask"][rows]
    return [
        {"seat": seat, "illegal": illegal, "stalled": stalled, "won": won, "action_mask": mask}
        for seat, illegal, stalled, won, mask in zip(*columns, strict=True)
    ]
