"""A source of rollouts whose games, buffer and advantages all stay on the network's device."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from parlour.envs import Rules, state_layout
from parlour.envs.engine.records import Array
from parlour.policies.scripted import STYLES
from parlour.policies.seating import CALLER
from parlour.training.networks.base import Network, SharedNetwork
from parlour.training.recipe import Recipe
from parlour.training.tensors.batch import Lineups, TensorBatch
from parlour.training.tensors.kernel import LEARNER

from .capture import Captured
from .histories import corrupt
from .opponents import RecipeSeating, fitted
from .ppo import ILLEGAL_LOGIT, LOOKAHEAD, autocast, games_in, normalised
from .sequences import episodes_in, packed

LINEUPS = 2048  # Seatings are drawn on the host in advance, and each new game picks one of them.
_LEARNT_FROM = ("observations", "masks", "actions", "log_probs", "hands", "states", "memory")


class TensorActor:
    """Collects rollouts for configurations that have the same number of players and the same deck.

    Each tensor of the buffer is moves x games. Its last `LOOKAHEAD` moves wait for the next
    rollout. A *row* is an index into those two axes, flattened. A decision is *settled* once the
    buffer holds the same seat's next decision, or the end of the game.
    """

    def __init__(
        self,
        recipe: Recipe,
        configurations: Mapping[Rules, float],
        network: Network,
        random: np.random.Generator,
        graphs: bool,
    ) -> None:
        rules, size = next(iter(configurations)), games_in(recipe, configurations)
        layout, device = recipe.layout(rules), network.device
        self.network, self._recipe = network.for_layout(layout), recipe
        self.games = TensorBatch(
            rules.game,
            size,
            device,
            rules.players,
            int(random.integers(2**63)),
            layout.encoding,
            layout.canonical,
            (recipe.win_reward, recipe.score_reward),
            _lineups(recipe, configurations, size, random),
            history_length=layout.history_length,
            **rules.changed,
        )
        self.games.reset()
        if network.has_critic:
            self.games.observe(state_layout(rules))  # The first call cannot be in a CUDA graph.
        if network.state_shape is not None:
            self._memory = torch.zeros(size, rules.players, *network.state_shape, device=device)
            self._hand_keys = torch.zeros(size, rules.players, dtype=torch.int64, device=device)
        self.steps, self._length = size * recipe.rollout_steps, recipe.rollout_steps + LOOKAHEAD
        self.buffer: dict[str, Tensor] = {}
        self.minibatch = torch.zeros(minibatch_size(recipe, size), dtype=torch.int64, device=device)
        self._play = Captured(self.play, graphs)

    def __len__(self) -> int:
        return len(self._rows)

    def collect(self, progress: float) -> None:
        """Play the next rollout, and estimate its `returns` and advantages."""
        for _ in range(1 if self.buffer else math.ceil(self._length / self._recipe.rollout_steps)):
            self._play()
        flat = {name: self.buffer[name].flatten() for name in ("settled", "returns", "values")}
        self._rows = flat["settled"][: self.steps].nonzero()[:, 0]
        self.returns, self.values = flat["returns"][self._rows], flat["values"][self._rows]
        self._advantages = normalised(self.returns - self.values)
        self.buffer["advantages"].flatten()[self._rows] = self._advantages
        if self.network.state_shape is not None:
            seats, starts = (self._take(x, self._rows).cpu().numpy() for x in ("seats", "starts"))
            self._episodes = episodes_in(self._rows.cpu().numpy() % self.games.size, seats, starts)

    @torch.no_grad()
    def play(self) -> None:
        """Play a rollout. A CUDA graph captures this, so it may only change tensors' contents."""
        for moves in self.buffer.values():
            for index in range(LOOKAHEAD):
                moves[index] = moves[index + self._recipe.rollout_steps]
        self.network.eval()
        for index in range(LOOKAHEAD, self._length):
            self._move(index)
        self._estimate_returns()

    def chosen_rows(self) -> Tensor:
        """The rows of each minibatch. A CUDA graph needs equal sizes, so a few rows may repeat."""
        shape, rows = (self._recipe.rollout_steps, len(self.minibatch)), self._rows
        if len(rows) > (wanted := math.prod(shape)):
            rows = rows[self._advantages.abs().topk(wanted).indices]
        rows = rows[torch.randperm(len(rows), device=rows.device)]
        return rows.repeat(math.ceil(wanted / len(rows)))[:wanted].view(shape)

    def shuffled(self, random: np.random.Generator) -> Array:
        """For a recurrent network: shuffled indices of decisions, with each episode kept whole."""
        return random.permutation(len(self))[self._episodes].argsort(kind="stable")

    def batch(self, rows: Tensor | Array) -> dict[str, Tensor]:
        """The tensors that the losses need, for some rows or some decisions from `shuffled`."""
        batch = {}
        if isinstance(rows, np.ndarray):
            decisions, packing = packed(rows, self._episodes[rows])
            rows, batch["packing"] = self._rows[decisions], torch.from_numpy(packing)
        names = [name for name in _LEARNT_FROM if name in self.buffer]
        batch |= {name: self._take(name, rows) for name in (*names, "returns", "advantages")}
        return batch | {"observations": batch["observations"].float()}

    def _move(self, index: int) -> None:
        network, games, step, recipe = self.network, self.games, self.games.last, self._recipe
        if recipe.damaged_histories and recipe.encoding == "events":
            corrupt(step.observation, games.layout, recipe.damaged_histories)
        dtype = torch.bfloat16 if is_mixed(recipe, network) else torch.float32
        inputs = [self._store(index, "observations", step.observation, dtype).float()]
        masks = self._store(index, "masks", step.action_mask)
        seats = self._store(index, "seats", step.seat)
        if network.has_belief:
            self._store(index, "hands", games.hands())
        if network.state_shape is not None:
            movers, keys = (torch.arange(games.size, device=games.device), seats), games.hand_keys()
            starts = self._store(index, "starts", self._hand_keys[movers] != keys)
            fresh = starts.view(-1, *[1] * len(network.state_shape))
            inputs.append(self._store(index, "memory", self._memory[movers].masked_fill(fresh, 0)))
        with autocast(is_mixed(recipe, network)):
            outputs = network(*inputs)
        if network.state_shape is not None:
            self._memory[movers], self._hand_keys[movers] = outputs.next_state, keys
        if network.has_critic:
            states = self._store(index, "states", games.observe(state_layout(games.rules))[0])
            outputs.value = network.critic_value(states)
        self._store(index, "values", outputs.value, torch.float32)
        log_probs = outputs.logits.masked_fill(masks == 0, ILLEGAL_LOGIT).log_softmax(1)
        # The Gumbel-max trick, with exponential noise.
        noise = torch.empty_like(log_probs).exponential_().clamp(min=1e-12).log()
        actions = self._store(index, "actions", (log_probs - noise).argmax(1))
        self._store(index, "log_probs", log_probs.gather(1, actions[:, None])[:, 0])
        step = games.step(actions)
        self._store(index, "rewards", step.rewards)
        self._store(index, "done", step.done)

    def _estimate_returns(self) -> None:
        """GAE with no discount, where a seat's transition runs to its own next decision."""
        buffer = self.buffer
        # For each seat: its rewards until its next decision, the return expected from there, and
        # whether the buffer holds that decision or the game's end.
        earned, future, known = (torch.zeros_like(buffer["rewards"][0]) for _ in range(3))
        for index in reversed(range(self._length)):
            seat, goes_on = buffer["seats"][index, :, None], ~buffer["done"][index, :, None]
            earned, future = earned * goes_on + buffer["rewards"][index], future * goes_on
            known, value = known.where(goes_on, 1), buffer["values"][index]
            settled = self._store(index, "settled", known.gather(1, seat)[:, 0] > 0)
            advantage = ((earned + future).gather(1, seat)[:, 0] - value) * settled
            self._store(index, "advantages", advantage)
            self._store(index, "returns", value + advantage)
            future = future.scatter(1, seat, (value + self._recipe.gae_lambda * advantage)[:, None])
            earned, known = earned.scatter(1, seat, 0.0), known.scatter(1, seat, 1.0)

    def _store(
        self, index: int, name: str, values: Tensor, dtype: torch.dtype | None = None
    ) -> Tensor:
        """Copy into the buffer. It is allocated in the first rollout, before any graph capture."""
        if name not in self.buffer:
            self.buffer[name] = values.new_zeros(self._length, *values.shape, dtype=dtype)
        return self.buffer[name][index].copy_(values)

    def _take(self, name: str, rows: Tensor) -> Tensor:
        return self.buffer[name].flatten(0, 1)[rows]


def is_mixed(recipe: Recipe, network: Network) -> bool:
    """Whether to run in bfloat16. A counting network never does, as it needs more precision."""
    wanted = recipe.mixed_precision and recipe.device == "cuda"
    return wanted and not isinstance(network, SharedNetwork)


def minibatch_size(recipe: Recipe, games: int) -> int:
    return max(2, round(games * recipe.keep_fraction))  # Batch norm needs two rows.


def _lineups(
    recipe: Recipe, configurations: Mapping[Rules, float], size: int, random: np.random.Generator
) -> Lineups:
    listed, names = list(configurations), [name for name, w in recipe.opponents.items() if w]
    weighted = [(fitted(name, listed, 0), recipe.opponents[name]) for name in names]
    seating = RecipeSeating(weighted, configurations, recipe.alone)
    seated = seating.draw(random, np.arange(len(listed)).repeat(LINEUPS))
    styles = np.array([*(STYLES[bot.name] for bot in seating.bots), LEARNER])
    choices = styles[np.where(seated == CALLER, len(seating.bots), seated)]
    return Lineups(listed, seating.share_out(size), choices.reshape(len(listed), LINEUPS, -1))
