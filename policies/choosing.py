"""From scores to legal actions."""

import math

import numpy as np

from parlour.envs import ParlourError
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, STREAM, Array
from parlour.envs.engine.streams import below, scramble, uniform

MOST_ACTIONS = (MAX_SEATS - 1) * MAX_CARDS
TIE = 1e-5  # Scores this close to the best are as good.
RESTLESS = 0.2  # Of a bot's guesses, the share left to chance where a position may recur.


def new_stream(seed: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).view(STREAM)


@jit
def _list_legal(scores: Array, mask: Array, legal: Array) -> tuple[int, float]:
    """Fill `legal` with the legal actions. Returns their number and their best score."""
    size, best = 0, -math.inf
    for action in range(len(mask)):
        legal[size] = action
        size += mask[action] != 0
    for index in range(size):
        best = max(best, scores[legal[index]])
    return size, best


@kernel
def pick_best(scores: Array, masks: Array, streams: Array, actions: Array) -> None:
    """Break ties at random or, given no stream, by a hash of the mask.

    Taking the first of equal cards would tell the table which ones the seat holds.
    """
    legal = scratch(np.int64, MOST_ACTIONS)
    for row in range(len(actions)):
        size, best = _list_legal(scores[row], masks[row], legal)
        ties, digest = 0, np.uint64(0)
        for index in range(size):
            action = legal[index]
            digest = digest * np.uint64(1099511628211) + np.uint64(action + 1)
            if scores[row, action] >= best - TIE:
                legal[ties] = action
                ties += 1
        if ties > 1 and len(streams):
            actions[row] = legal[below(streams[0], ties)]
        else:
            actions[row] = (
                legal[np.int64(scramble(digest) % np.uint64(max(ties, 1)))] if size else 0
            )


@kernel
def pick_softly(
    scores: Array,
    masks: Array,
    temperature: float,
    streams: Array,
    actions: Array,
    log_probs: Array,
) -> None:
    """Sample each row's softmax over its legal actions."""
    legal, sums = scratch(np.int64, MOST_ACTIONS), scratch(np.float64, MOST_ACTIONS)
    for row in range(len(actions)):
        size, best = _list_legal(scores[row], masks[row], legal)
        total = 0.0
        for index in range(size):
            total += math.exp(np.float32((scores[row, legal[index]] - best) / temperature))
            sums[index] = total
        drawn, index = uniform(streams[0]) * total, 0
        while index < size - 1 and sums[index] <= drawn:
            index += 1
        actions[row] = legal[index] if size else 0
        log_probs[row] = (scores[row, actions[row]] - best) / temperature - math.log(total)


def _check_shapes(scores: Array, masks: Array) -> None:
    if masks.ndim != 2 or scores.shape != masks.shape or not 0 < masks.shape[1] <= MOST_ACTIONS:
        raise ParlourError(
            f"expected rows with a score for each of at most {MOST_ACTIONS} actions, "
            f"not scores of shape {scores.shape} with masks of shape {masks.shape}"
        )


def best_actions(scores: Array, masks: Array, stream: Array | None = None) -> Array:
    _check_shapes(scores, masks)
    actions = np.empty(len(masks), np.int64)
    pick_best(scores, masks, np.empty(0, STREAM) if stream is None else stream, actions)
    return actions


def sampled_actions(
    scores: Array, masks: Array, temperature: float, stream: Array
) -> tuple[Array, Array]:
    """The actions, and the log probability of each."""
    _check_shapes(scores, masks)
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    pick_softly(scores, masks, temperature, stream, actions, log_probs)
    return actions, log_probs


def softmax(scores: Array, masks: Array, temperature: float) -> Array:
    """Each row's probabilities over its legal actions. A row that has none gets zeros."""
    legal = np.where(masks, scores.astype(float), -np.inf)
    weights = np.exp((legal - legal.max(1, keepdims=True, initial=-1e30)) / temperature)
    return weights / weights.sum(1, keepdims=True).clip(1)


def draw_restlessly(probs: Array, mask: Array, guessing: bool, stream: Array) -> tuple[int, Array]:
    """For a position that may recur: a sampled action, and the probabilities that it came from.

    With no log to show that its best move has failed, a bot would make it for ever.
    """
    if guessing:
        probs = (1 - RESTLESS) * probs + RESTLESS * mask / mask.sum()
    logits = np.log(probs.clip(1e-30)).astype(np.float32)
    return int(sampled_actions(logits[None], mask[None], 1.0, stream)[0][0]), probs
