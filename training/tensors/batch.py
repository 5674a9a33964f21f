"""A batch of games whose arrays are torch tensors."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from parlour.core.errors import ParlourError, one_of, quote, whole
from parlour.envs import IllegalMove, Layout, Rules, Step, dealing, layout_of
from parlour.envs.engine.log import new_logs
from parlour.envs.engine.records import NOBODY, STREAM, Array, copy_of
from parlour.envs.spec.layout import plan_of
from parlour.envs.spec.rules import MOST_GAMES, blank_games, check_seat
from parlour.envs.step import reward_weights
from parlour.policies.scripted import STYLES, ScriptedBot

from . import kernel
from .kernel import LEARNER, Arrays, Settings
from .launch import LAUNCHES, checked_device

TensorStep: TypeAlias = Any
"""A `Step` whose fields are tensors."""


class Lineups(NamedTuple):
    """Each game's configuration, and the possible seatings for each one. See `kernel.Arrays`."""

    configurations: Sequence[Rules]
    of_games: Array
    choices: Array


class TensorBatch:
    """Many games that step together on a torch device. A finished game is dealt again at once.

    With the same seed and actions it plays the same games as `envs.batch`, whose arguments it
    shares. `step`, `random_actions` and `hands` never wait for the device, so a CUDA graph can
    capture them. The tensors of a step are reused: clone whatever you keep.

    Args:
        device: `cpu`, `cuda`, or a numbered GPU such as `cuda:1`.
        reward: `win`, `score`, or a pair of weights for those two.
        opponents: With None, the caller plays every seat. With `expert`, `novice` or `random`,
            the caller gets one random seat in each game, and that bot plays the others in `step`.
        **rules: The game's rule options.

    Attributes:
        rules: The rules in force.
        size: The number of games.
        layout: The layout of the observations.
        device: Where the tensors are.
        last: The latest step.
    """

    def __init__(
        self,
        game: str,
        size: int = 1024,
        device: str | torch.device = "cuda",
        players: int = 4,
        seed: int | None = None,
        encoding: str = "knowledge",
        canonical: bool = False,
        reward: str | tuple[float, float] = "win",
        opponents: str | Lineups | None = None,
        *,
        history_length: int | None = None,
        **rules: Any,
    ) -> None:
        self.rules = Rules.of(game, players, **rules)
        self.size = size = whole("size", size, 1, MOST_GAMES)
        self.layout = layout_of(self.rules, encoding, history_length, canonical)
        if callable(reward):
            raise ParlourError("a TensorBatch takes no reward function: apply yours to each step")
        self._reward_weights = reward_weights(reward)
        # With no seed, none is drawn until it is needed, so that copies deal different games.
        self._random = None if seed is None else np.random.default_rng(dealing.check_seed(seed))
        lineups = opponents if isinstance(opponents, Lineups) else self._lineups(opponents)
        self.device, self._dealt = checked_device(device), False
        try:
            self._connect(self._new_arrays(lineups))
        except (MemoryError, torch.OutOfMemoryError):
            raise ParlourError(f"there is not enough memory for {size:,} such games") from None

    def reset(self, seed: int | None = None) -> TensorStep:
        """Deal every game. A `seed` restarts the batch's random numbers."""
        if seed is not None or self._random is None:
            self._random = np.random.default_rng(dealing.check_seed(seed))
        streams = np.zeros((self.size, 2), STREAM)
        streams["random"][:, 0] = dealing.training_seeds(self._random, self.size)
        self._tensors.streams.copy_(_tensor_of(streams))
        self._dealt = True
        return self.deal(torch.ones(self.size, dtype=torch.bool))

    def deal(self, where: Tensor) -> TensorStep:
        """Start new games in the rows where a bool tensor is true. The others stay as they are."""
        self._check_dealt()
        if not torch.is_tensor(where) or (where.dtype, where.shape) != (torch.bool, (self.size,)):
            raise ParlourError(f"expected a tensor of {self.size} bools, not {quote(where)}")
        assert self._random is not None
        seeds = torch.from_numpy(dealing.training_seeds(self._random, self.size).view(np.int64))
        self._tensors.given.copy_(seeds).masked_fill_(~where.to(self.device), -1)
        self._launch(self._settings(kernel.DEAL))
        return self.last

    def step(self, actions: Any) -> TensorStep:
        """Make one move in each game.

        An action that is illegal or out of range is forfeited, and flagged in `illegal`.
        """
        self._check_dealt()
        try:
            moves = torch.as_tensor(actions)
        except (TypeError, ValueError, RuntimeError):
            moves = torch.zeros(())
        whole_numbers = not (moves.is_floating_point() or moves.is_complex())
        if moves.shape != (self.size,) or not whole_numbers or moves.dtype == torch.bool:
            raise IllegalMove(f"expected {self.size} whole-number actions, not {quote(actions)}")
        self._tensors.given.copy_(moves)
        self._launch(self._settings(kernel.STEP))
        return self.last

    def random_actions(self) -> Tensor:
        """Choose uniformly among each mover's legal actions."""
        self._check_dealt()
        self._launch(self._settings(kernel.CHOOSE))
        return self._tensors.given.clone()

    def hands(self) -> Tensor:
        """Whether each seat holds each card, for critics and belief losses.

        The shape is games x seats x cards, starting with the mover. A canonical batch has the cards
        in the mover's order.
        """
        self._check_dealt()
        cards = self._tensors.orders[:, None].long()
        if not self.layout.canonical:
            cards = torch.arange(len(self.rules.deck.cards), device=self.device)
        return (self._tensors.hands[:, :, None] >> cards & 1).bool()

    def hand_keys(self) -> Tensor:
        """A number for each game that changes with every shuffle. Reset a recurrent state then.

        It reveals the deal, so it must not be an input of a policy.
        """
        return self._tensors.hand_keys.clone()

    def observe(self, layout: Layout, seat: int | None = None) -> tuple[Tensor, Tensor]:
        """The observations and action masks of one seat, or of the movers, in new tensors.

        `layout` comes from `layout_of` or `state_layout`. The first call with a layout allocates
        its buffers, so make that call before you capture a CUDA graph.
        """
        self._check_dealt()
        observer = NOBODY if seat is None else check_seat(self.rules, seat)
        if plan_of(self.rules, layout).events_read > (kept := self._arrays.logs.shape[1]):
            raise ParlourError(f"this batch keeps only its last {kept} events")
        key = layout.encoding, layout.history_length, layout.canonical
        if key not in self._views:
            arrays = self._layout_arrays(layout)
            own = {name: _tensor_of(array).to(self.device) for name, array in arrays.items()}
            bound = self._arrays._replace(**arrays), self._tensors._replace(**own)
            self._views[key] = LAUNCHES[self.device.type](self.rules, *bound), own
        (launch, own), by_column = self._views[key], self._by_column(layout)
        launch(self._settings(kernel.SHOW)._replace(observer=observer, by_column=by_column))
        seen, mask = own["observation"].clone(), own["action_mask"].clone()
        return (seen.T, mask.T) if by_column else (seen, mask)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the launchers. They hold memory addresses, so a copy must make its own."""
        pairs = zip(self._tensors, self._arrays, strict=True)
        arrays = Arrays(*(tensor.cpu().numpy().view(like.dtype) for tensor, like in pairs))
        remade = ("last", "_tensors", "_launch", "_views")
        own = {"_arrays": arrays, "_random": copy.deepcopy(self._random)}
        return {name: value for name, value in vars(self).items() if name not in remade} | own

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, device=checked_device(state["device"]))
        self._connect(Arrays(*map(copy_of, self._arrays)))

    def _connect(self, arrays: Arrays) -> None:
        with torch.inference_mode(False):  # Otherwise later calls could not write to the tensors.
            tensors: Any = Arrays._make(_tensor_of(array).to(self.device) for array in arrays)
        self._arrays, self._tensors, self._views = arrays, tensors, dict[Any, Any]()
        self._launch = LAUNCHES[self.device.type](self.rules, arrays, tensors)
        if self._by_column(self.layout):
            seen, mask = tensors.observation.T, tensors.action_mask.T
            tensors = tensors._replace(observation=seen, action_mask=mask)
        # These are views, so that a caller who reshapes one in place does not change ours.
        self.last: TensorStep = Step(*(getattr(tensors, name)[:] for name in Step._fields))

    def _new_arrays(self, lineups: Lineups) -> Arrays:
        size, seats = self.size, (self.size, self.rules.players)
        games = blank_games(self.rules, size)
        for index, rules in enumerate(lineups.configurations):
            if rules != self.rules:
                games[lineups.of_games == index] = blank_games(rules, 1)
        return Arrays(
            **{name: np.zeros(size, np.int64) for name in ("seat", "given", "hand_keys")},
            **{name: np.zeros(size, bool) for name in ("done", "stalled", "illegal")},
            rewards=np.zeros(seats, np.float32),
            scores=np.zeros(seats, np.int32),
            winners=np.zeros(seats, bool),
            games=games,
            logs=new_logs(size, self.layout.history_length),
            streams=np.zeros((size, 2), STREAM),
            hands=np.zeros(seats, np.int64),
            lineups=np.ascontiguousarray(lineups.choices, np.int8),
            configurations=lineups.of_games.astype(np.int64),
            seated=np.zeros(seats, np.int8),
            **self._layout_arrays(self.layout),
        )

    def _layout_arrays(self, layout: Layout) -> dict[str, Array]:
        plan, axes = plan_of(self.rules, layout), -1 if self._by_column(layout) else 1
        ordering, no_parts = plan.ordering, np.zeros(0, np.int64)
        return {
            "observation": np.zeros((self.size, plan.width)[::axes], np.float32),
            "action_mask": np.zeros((self.size, self.rules.actions)[::axes], np.int8),
            "offsets": copy_of(plan.offsets),
            "card_parts": ordering.card_parts.copy() if ordering else no_parts,
            "family_parts": ordering.family_parts.copy() if ordering else no_parts,
            "orders": np.zeros((self.size, len(self.rules.deck.cards) * layout.canonical), np.int8),
        }

    def _lineups(self, opponents: str | None) -> Lineups:
        choices = np.full((1, self.rules.players), LEARNER)
        if opponents is not None:
            bot = ScriptedBot(one_of("opponents", opponents, STYLES), self.rules)
            choices = np.where(np.eye(self.rules.players), LEARNER, STYLES[bot.name])
        return Lineups([self.rules], np.zeros(self.size, np.int64), choices[None])

    def _by_column(self, layout: Layout) -> int:
        fits = layout.width <= kernel.STACK_WIDTH and self.rules.actions <= kernel.STACK_ACTIONS
        return int(fits and LAUNCHES[self.device.type].prefers_columns)

    def _settings(self, task: int) -> Settings:
        return Settings(task, NOBODY, self._by_column(self.layout), *self._reward_weights)

    def _check_dealt(self) -> None:
        if not self._dealt:
            raise ParlourError("call reset() first")


def _tensor_of(array: Array) -> Tensor:
    """A tensor that shares the array's memory. torch has no records, so those become bytes."""
    return torch.from_numpy(array.view(np.uint8) if array.dtype.names else array)
