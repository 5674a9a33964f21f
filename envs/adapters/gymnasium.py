"""The Gymnasium envs: one learner in a random seat, alone or as a vector."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parlour.envs.engine.records import Array
from parlour.envs.errors import IllegalMove
from parlour.envs.render import rendered

from .learner_games import SoloTables
from .spaces import RENDERING, box_of, check_render_mode, first_hand, observation_space_of


class Presenter:
    """Shows solo tables as frameworks want them. With `flat`, an observation has no mask."""

    def __init__(
        self, tables: SoloTables, flat: bool, render_mode: str | None, open_hands: bool
    ) -> None:
        self.tables, self.flat, self.open_hands = tables, flat, open_hands
        self.render_mode = check_render_mode(render_mode)
        self.observation_space = (
            box_of(tables.layout) if flat else observation_space_of(tables.rules, tables.layout)
        )
        self.action_space: spaces.Space[Any] = spaces.Discrete(tables.rules.actions)

    def observe(self) -> Any:
        seen = self.tables.observe()
        return seen["observation"] if self.flat else seen

    def observe_each(self, rows: Array) -> list[Any]:
        seen = self.tables.observe(rows)
        return (
            list(seen["observation"])
            if self.flat
            else [dict(zip(seen, parts, strict=True)) for parts in zip(*seen.values(), strict=True)]
        )

    def render(self, row: int) -> Any:
        seat = None if self.open_hands else int(self.tables.seats[row])
        return rendered(self.tables.batch.scene(row, seat), self.render_mode)


class SoloEnv(gymnasium.Env[Any, Any]):
    metadata = RENDERING

    def __init__(self, presenter: Presenter) -> None:
        self._presenter, self._tables, self.render_mode = (
            presenter,
            presenter.tables,
            presenter.render_mode,
        )
        self.observation_space, self.action_space = (
            presenter.observation_space,
            presenter.action_space,
        )
        self.rules, self.layout = presenter.tables.rules, presenter.tables.layout

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._tables.reset(seed, **first_hand(options))
        return self._show(self._tables.infos())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._tables.batch.last.done[0]:
            raise IllegalMove("the game is over: call reset()")
        rewards, done, infos = self._tables.step(np.asarray(action)[None])
        observation, info = self._show(infos)
        return observation, float(rewards[0]), bool(done[0]), False, info

    def action_masks(self) -> Array:
        return self._tables.masks()[0]

    def render(self) -> Any:
        return self._presenter.render(0)

    def _show(self, infos: dict[str, Array]) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {key: values[0].item() for key, values in infos.items()}
        return self._presenter.observe_each(np.zeros(1, int))[0], info | {
            "action_mask": self.action_masks().astype(np.int8)
        }


class SoloVectorEnv(VectorEnv[Any, Any, Any]):
    """A finished game is dealt again within the step, so every observation has a legal move."""

    def __init__(self, presenter: Presenter) -> None:
        self.metadata = {**RENDERING, "autoreset_mode": AutoresetMode.SAME_STEP}
        self._presenter, self._tables, self.render_mode = (
            presenter,
            presenter.tables,
            presenter.render_mode,
        )
        self.rules, self.layout, self.num_envs = (
            self._tables.rules,
            self._tables.layout,
            self._tables.size,
        )
        self.single_observation_space, self.single_action_space = (
            presenter.observation_space,
            presenter.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._tables.reset(seed, **first_hand(options))
        return self._presenter.observe(), self._infos(self._tables.infos())

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        rewards, done, outcome = self._tables.step(actions)
        ended, final = np.flatnonzero(done), dict[str, Any]()
        if len(ended):
            last_seen = np.full(self.num_envs, None)
            for row, observation in zip(ended, self._presenter.observe_each(ended), strict=True):
                last_seen[row] = observation
            final_info = outcome | {f"_{key}": done.copy() for key in outcome}
            final = {
                "final_obs": last_seen,
                "_final_obs": done.copy(),
                "final_info": final_info,
                "_final_info": done.copy(),
            }
            self._tables.deal(ended)
        infos = self._infos(self._tables.infos() | {"illegal": outcome["illegal"].copy()}) | final
        return self._presenter.observe(), rewards, done, np.zeros_like(done), infos

    def action_masks(self) -> Array:
        return self._tables.masks()

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._presenter.render, range(self.num_envs)))

    def _infos(self, infos: dict[str, Array]) -> dict[str, Any]:
        infos = infos | {"action_mask": self.action_masks().astype(np.int8)}
        return infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
