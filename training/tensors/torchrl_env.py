"""A `TensorBatch` as a batched, multi-agent TorchRL env."""

from typing import Any

import torch

from parlour.core.errors import require_extra
from parlour.envs import state_layout

from .batch import TensorBatch

require_extra("torchrl", "torchrl")

from tensordict import TensorDict, TensorDictBase  # noqa: E402
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded  # noqa: E402
from torchrl.envs import EnvBase  # noqa: E402

GROUP = "player"  # TorchRL's `PettingZooWrapper` gives our agents the same group.


class TorchRLEnv(EnvBase):
    """Every seat observes at every step, and only the mover's action counts.

    The arguments are those of `TensorBatch`. The group `player` holds each seat's `observation`,
    `action_mask`, `action` and `reward`, and a `mask` that is true for the mover. A seat that waits
    has only action 0 in its action mask. The root holds `state`, which shows every hand, for
    critics; and `illegal`, which says that the last move was forfeited.

    Attributes:
        games: The `TensorBatch`.
        layout: The layout of the observations.
        group_map: The names of the group's agents, as multi-agent trainers expect.
    """

    def __init__(
        self, game: str, size: int = 1024, device: str | torch.device = "cpu", **options: Any
    ) -> None:
        games = TensorBatch(game, size, device, **options)
        super().__init__(device=games.device, batch_size=torch.Size([games.size]))
        self.games, self.layout, rules = games, games.layout, games.rules
        self.group_map = {GROUP: [f"{GROUP}_{seat}" for seat in range(rules.players)]}
        self._next_seed: int | None = None
        self._state_layout, seats = state_layout(rules), (games.size, rules.players)

        def spec(of_seats: dict[str, Any], **at_root: Any) -> Composite:
            group = Composite(of_seats, shape=seats)
            return Composite({GROUP: group, **at_root}, shape=seats[:1]).to(games.device)

        def flags(*shape: int) -> Binary:
            return Binary(shape=shape, dtype=torch.bool)

        self.observation_spec = spec(
            {
                "observation": Bounded(0, self.layout.high, (*seats, self.layout.width)),
                "action_mask": flags(*seats, rules.actions),
                "mask": flags(*seats),
            },
            state=Bounded(0, self._state_layout.high, (games.size, self._state_layout.width)),
            illegal=flags(games.size, 1),
        )
        self.action_spec = spec({"action": Categorical(rules.actions, seats)})
        self.reward_spec = spec({"reward": Unbounded((*seats, 1))})
        self.done_spec = spec({"done": flags(*seats, 1)}, done=flags(games.size, 1))

    def rand_action(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        """Choose random legal actions. TorchRL's default method would ignore the masks."""
        actions = self.games.random_actions()[:, None] * self._movers()
        out = self.full_action_spec.zero() if tensordict is None else tensordict
        return out.update(self._tensordict({"action": actions}))

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: TensorDictBase | None, **_options: Any) -> TensorDictBase:
        where = None if tensordict is None else tensordict.get("_reset", None)
        if where is None or not self.games._dealt:
            self.games.reset(self._next_seed)
            self._next_seed = None
        elif (unfinished := where.flatten().to(self.games.device) & ~self.games.last.done).any():
            self.games.deal(unfinished)  # The step has already dealt the finished games again.
        return self._observed(*[torch.zeros_like(self.games.last.done)] * 2)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        actions = tensordict[GROUP, "action"].to(self.games.device)
        step = self.games.step(actions.gather(1, self.games.last.seat[:, None])[:, 0])
        return self._observed(step.done, step.illegal, reward=step.rewards[:, :, None].clone())

    def _observed(self, done: torch.Tensor, illegal: torch.Tensor, **more: Any) -> TensorDictBase:
        games, movers = self.games, self._movers()
        views = [games.observe(self.layout, seat) for seat in range(games.rules.players)]
        observations, masks = (torch.stack(part, 1) for part in zip(*views, strict=True))
        masks = (masks != 0) & movers[:, :, None]
        masks[:, :, 0] |= ~movers  # Sampling from an empty mask would give NaN.
        of_seats = {"observation": observations, "action_mask": masks, "mask": movers, **more}
        return self._tensordict(
            of_seats | {"done": done[:, None, None].repeat(1, games.rules.players, 1)},
            state=games.observe(self._state_layout, 0)[0].contiguous(),
            done=done[:, None].clone(),
            illegal=illegal[:, None].clone(),
        )

    def _movers(self) -> torch.Tensor:
        seats = torch.arange(self.games.rules.players, device=self.games.device)
        return self.games.last.seat[:, None] == seats

    def _tensordict(self, of_seats: dict[str, Any], **at_root: Any) -> TensorDictBase:
        group = TensorDict(of_seats, (self.games.size, self.games.rules.players))
        return TensorDict({GROUP: group, **at_root}, self.batch_size, device=self.device)
