"""Bots that choose by a network's logits, including bots loaded from a policy file."""

import math
from collections.abc import Sequence

import numpy as np

from parlour.core.errors import quote
from parlour.envs import Batch, Game, Layout, ParlourError, Rules, View, read_position
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import Array, Record
from parlour.envs.positions.view import view_log, view_shown
from parlour.envs.spec.order import in_plain_order, plain_actions

from . import choosing
from .choosing import MOST_ACTIONS
from .compiled import NetworkPlayer, choose_compiled
from .graph import Graph
from .memory import earlier_turns
from .networks import CompiledNetwork
from .networks.compiling import call
from .networks.files import network_in
from .policy import Bot, Decision, State
from .policy_file import PolicyFile
from .win_chance import as_single_hand, match_chances, share_bounds


class NetworkBot(Bot):
    """A bot that takes the best legal move, or samples one if the temperature is above 0.

    A subclass either sets `network`, which runs in compiled code, or overrides `logits`.
    """

    network: CompiledNetwork | None = None

    def __init__(
        self, name: str, layout: Layout, seed: int | None = None, temperature: float = 0
    ) -> None:
        super().__init__(name, layout.rules, seed)
        if not isinstance(temperature, int | float | np.number) or not 0 <= temperature < math.inf:
            raise ParlourError(f"temperature must be 0 or more, not {quote(temperature)}")
        self.temperature = self.sampling_temperature = float(temperature)
        self.encoding, self.history_length = layout.encoding, layout.history_length
        self.canonical = layout.canonical

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        """Float32 logits with the shape of `masks`, and the next state."""
        assert self.network is not None
        return self.network.for_layout(self.layout).outputs(observations, masks).logits, None

    @property
    def compiled(self) -> NetworkPlayer | None:
        if self.network is None:
            return None
        return NetworkPlayer(_act, self.network, self.sampling_temperature)

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        if self.network is None:
            return super().choose(batch, rows, state)
        return choose_compiled(batch, self, rows), None

    def decide(self, view: View) -> Decision:
        state = self.initial_state(1)
        for earlier in earlier_turns(view, self.layout) if self.has_memory else ():
            _, state = self.logits(*earlier, state)
        observations, masks, orders = view_shown(view, self.layout)
        logits, _ = self.logits(observations, masks, state)
        probs = in_plain_order(orders, self._softmax(logits, masks))[0]
        if view.may_recur:
            blind = not len(view_log(view))
            action, probs = choosing.sample_with_noise(probs, view.mask, blind, self._stream)
            return Decision(action, probs, probs)
        action = int(plain_actions(orders, self._pick(logits, masks))[0])
        if self.sampling_temperature:
            return Decision(action, probs, probs)
        return Decision.certain(action, self.rules)._replace(probabilities=probs)

    def probabilities(self, batch: Batch, rows: Array) -> Array:
        if self.has_memory:
            views = map(read_position, batch.positions(rows))
            return np.array([self.decide(view).probabilities for view in views])
        observations, masks, orders = batch._observe(rows, self.layout)
        logits, _ = self.logits(observations, masks, None)
        return in_plain_order(orders, self._softmax(logits, masks))

    def _act(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        free = np.count_nonzero(masks, axis=1) > 1
        # A forced move needs no logits, unless it must update the memory or the random stream.
        if self.has_memory or self.sampling_temperature or free.all():
            logits, state = self.logits(observations, masks, state)
            return self._pick(logits, masks), state
        actions = masks.argmax(axis=1)
        if free.any():
            actions[free] = self._act(observations[free], masks[free], None)[0]
        return actions, None

    def _softmax(self, logits: Array, masks: Array) -> Array:
        return choosing.softmax(logits, masks, self.sampling_temperature or 1)

    def _pick(self, logits: Array, masks: Array) -> Array:
        if temperature := self.sampling_temperature:
            return choosing.sampled_actions(logits, masks, temperature, self._stream)[0]
        return choosing.best_actions(logits, masks)


@kernel
def _act(
    player: Record, seen: Array, mask: Array, stream: Array, work: Array, action: Array
) -> None:
    net, logits = player.network, scratch(np.float32, MOST_ACTIONS)[: len(mask)]
    call(net.forward, (net, seen, mask, work, logits, logits[:0]))
    if player.temperature:
        action[0] = choosing.sampled_action(logits, mask, player.temperature, stream[0])[0]
    else:
        action[0] = choosing.best_action(logits, mask, stream[:0])


class TrainedBot(NetworkBot):
    """A policy file's bot. It is recurrent if its graph takes `state` and gives `next_state`."""

    def __init__(
        self, file: PolicyFile, rules: Rules, seed: int | None = None, temperature: float = 0
    ) -> None:
        self.file, self.name, self.rules = file, file.name, rules
        self.check_fits(rules)
        layout = file.metadata.layout(rules)
        super().__init__(file.name, layout, seed, temperature)
        self.graph = Graph(file)
        self.has_memory = "state" in self.graph.inputs
        game = Game(rules, seed=0)  # Try one move, so that a broken file fails before any match.
        trial = game.observe(game.seat or 0, layout)
        self.logits(trial["observation"][None], trial["action_mask"][None], self.initial_state(1))
        self.network = network_in(file, rules)

    def check_fits(self, rules: Rules) -> None:
        if misfit := self.file.metadata.misfit(rules):
            raise ParlourError(f"policy {quote(self.name)} {misfit}")
        if self.file.any_table and rules != self.rules:
            TrainedBot(self.file, rules)  # The constructor tests the graph under these rules.

    def initial_state(self, count: int) -> State:
        return np.zeros((count, *self.graph.state_shape()), np.float32) if self.has_memory else None

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        if self.network is not None:
            logits, after = super().logits(observations, masks, None)
        elif state is None:
            (logits,), after = self.outputs(["logits"], observations), None
        else:
            logits, after = self.outputs(["logits", "next_state"], observations, state=state)
            if after.shape != np.shape(state):
                raise self.graph.fault(f"turned a state of {np.shape(state)} into {after.shape}")
        if logits.shape != masks.shape:
            raise self.graph.fault(f"gave logits of shape {logits.shape}, not {masks.shape}")
        if np.isnan(logits).any():
            raise self.graph.fault("gave logits that are not numbers")
        return logits.clip(-1e30, 1e30), after

    def win_chance(self, view: View) -> float | None:
        if self.has_memory or "win_chance" not in self.graph.outputs:
            return None
        bot = self.for_rules(view.rules)
        observations, _, orders = view_shown(view, bot.layout)
        return float(np.clip(bot.win_chances(observations, orders)[0], *share_bounds(view)))

    def win_chances(self, observations: Array, orders: Array | None = None) -> Array:
        """Estimate each mover's chance of winning. A canonical layout needs its `orders`."""
        # A network for any rules was trained mostly on single hands, so it misjudges a match.
        in_match = self.rules.spec.rule_set == "sevens" and self.rules.option("hands") > 1
        if not in_match or self.file.metadata.rules is not None:
            return self._estimates(observations)
        out_first = self._estimates(as_single_hand(self.layout, observations))
        return match_chances(self.layout, observations, orders, out_first)

    def _estimates(self, observations: Array) -> Array:
        if self.network is not None:
            masks = np.zeros((len(observations), self.rules.actions), np.int8)
            return self.network.for_layout(self.layout).outputs(observations, masks).win_chances
        (chances,) = self.outputs(["win_chance"], observations)
        if chances.ndim != 1 or not ((chances >= 0) & (chances <= 1)).all():
            raise self.graph.fault(f"gave a win_chance of {quote(chances[0])}")
        return chances

    def outputs(self, names: Sequence[str], observations: Array, **more: Array) -> list[Array]:
        """Run the graph once. `more` holds further inputs, with a row for each observation."""
        return self.graph.run(names, self.rules.deck.shape, observation=observations, **more)
