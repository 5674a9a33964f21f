"""Choosing legal actions from scores, greedily or by sampling."""

import math

import numpy as np

from parlour.envs import ParlourError
from parlour.envs.engine.intrinsics import bits, members, scratch
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, STREAM, Array, Record
from parlour.envs.engine.streams import below, scramble, uniform

MOST_ACTIONS = (MAX_SEATS - 1) * MAX_CARDS
TIE = 1e-5  # Scores this close to the best count as tied with it.
# The probability of a uniformly random move, when a bot could otherwise repeat itself for ever.
EXPLORATION_NOISE = 0.2


def new_stream(seed: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).view(STREAM)


@inlined
def list_legal(scores: Array, mask: Array, legal: Array) -> tuple[int, float]:
    """Fill `legal` with the legal actions. Returns their number and their best score."""
    size, best = 0, -math.inf
    for start in range(0, len(mask), MAX_CARDS):
        for place in members(bits(mask, start, min(len(mask) - start, MAX_CARDS))):
            action = legal[np.uint64(size)] = start + place
            score, size = scores[np.uint64(action)], size + 1
            best = score if score > best else best
    return size, best


@jit
def best_action(scores: Array, mask: Array, streams: Array) -> int:
    """The best legal action. Ties are broken at random or, with no stream, by the mask's hash.

    Always taking the first tied action would show the opponents which cards the seat holds.
    """
    legal = scratch(np.int64, MOST_ACTIONS)
    size, best = list_legal(scores, mask, legal)
    ties, digest = 0, np.uint64(0)
    for index in range(size):
        action = legal[np.uint64(ties)] = legal[index]
        digest = digest * np.uint64(1099511628211) + np.uint64(action + 1)
        ties += not scores[np.uint64(action)] < best - TIE
    if ties < 2:
        return legal[0] if size else 0
    if len(streams):
        return legal[below(streams[0], ties)]
    return legal[scramble(digest) % np.uint64(ties)]


@jit
def sampled_action(
    scores: Array, mask: Array, temperature: float, stream: Record
) -> tuple[int, float]:
    """Sample the softmax over the legal actions. Returns an action and its log probability."""
    legal, sums = scratch(np.int64, MOST_ACTIONS), scratch(np.float64, MOST_ACTIONS)
    size, best = list_legal(scores, mask, legal)
    total = 0.0
    for index in range(size):
        total += math.exp(np.float32((scores[legal[index]] - best) / temperature))
        sums[index] = total
    drawn, index = uniform(stream) * total, 0
    while index < size - 1 and sums[index] <= drawn:
        index += 1
    action = legal[index] if size else 0
    return action, (scores[action] - best) / temperature - math.log(total)


@kernel
def _pick_best(scores: Array, masks: Array, streams: Array, actions: Array) -> None:
    for row in range(len(actions)):
        actions[row] = best_action(scores[row], masks[row], streams)


@kernel
def _sample(
    scores: Array, masks: Array, temperature: float, streams: Array, actions: Array, logs: Array
) -> None:
    for row in range(len(actions)):
        actions[row], logs[row] = sampled_action(scores[row], masks[row], temperature, streams[0])


def _checked(scores: Array, masks: Array) -> tuple[Array, Array]:
    if masks.ndim != 2 or scores.shape != masks.shape or not 0 < masks.shape[1] <= MOST_ACTIONS:
        raise ParlourError(
            f"expected rows with a score for each of at most {MOST_ACTIONS} actions, "
            f"not scores of shape {scores.shape} with masks of shape {masks.shape}"
        )
    return np.ascontiguousarray(scores, np.float32), np.ascontiguousarray(masks, np.int8)


def best_actions(scores: Array, masks: Array, stream: Array | None = None) -> Array:
    scores, masks = _checked(scores, masks)
    actions = np.empty(len(masks), np.int64)
    _pick_best(scores, masks, np.empty(0, STREAM) if stream is None else stream, actions)
    return actions


def sampled_actions(
    scores: Array, masks: Array, temperature: float, stream: Array
) -> tuple[Array, Array]:
    """The actions, and the log probability of each."""
    scores, masks = _checked(scores, masks)
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(scores, masks, float(temperature), stream, actions, log_probs)
    return actions, log_probs


def softmax(scores: Array, masks: Array, temperature: float) -> Array:
    """Each row's probabilities over its legal actions. A row that has none gets zeros."""
    legal = np.where(masks, scores.astype(float), -np.inf)
    weights = np.exp((legal - legal.max(1, keepdims=True, initial=-1e30)) / temperature)
    return weights / weights.sum(1, keepdims=True).clip(1)


def sample_with_noise(
    probs: Array, mask: Array, guessing: bool, stream: Array
) -> tuple[int, Array]:
    """Sample an action for a position that can repeat. Also returns the probabilities used.

    Without a history that shows its best move failing, a greedy bot would repeat it forever.
    """
    if guessing:
        probs = (1 - EXPLORATION_NOISE) * probs + EXPLORATION_NOISE * mask / mask.sum()
    logits = np.log(probs.clip(1e-30)).astype(np.float32)
    return int(sampled_actions(logits[None], mask[None], 1.0, stream)[0][0]), probs
