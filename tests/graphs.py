"""Policy files written without torch, as another framework's user would."""

import numpy as np
import onnx.parser

from parlour import envs
from parlour.policies.policy_file import Metadata, write_policy

# The state digests all that the seat has seen, and the deck's shape gives the number of actions.
REMEMBERING = """
policy (float[batch, width] observation, float[families, roles] deck, float[batch, 1] state)
    => (float[batch, actions] logits, float[batch, 1] next_state)
    <float zero = {0}, float one = {1}, float three = {3}, float prime = {1009},
     float targets = {TARGETS}, int64[1] across = {1}>
{
    marks = Sign(observation)
    seen = ReduceSum(marks, across)
    older = Mul(state, three)
    both = Add(older, seen)
    next_state = Mod<fmod = 1>(both, prime)
    size = Size(deck)
    cards = Cast<to = 1>(size)
    count = Mul(cards, targets)
    indices = Range(zero, count, one)
    spread = Mul(next_state, indices)
    logits = Mod<fmod = 1>(spread, prime)
}
"""

# It counts to TURNS times the number of cards on the table, plus START.
LOOPING = """
policy (float[batch, width] observation) => (float[batch, 52] logits)
    <int64[1] first = {0}, int64[1] middle = {52}, int64[1] last = {104}, int64[1] across = {1},
     int64 turns = {TURNS}, int64 start = {START}, bool yes = {1}>
{
    hand = Slice(observation, first, middle, across)
    down = Slice(observation, middle, last, across)
    total = ReduceSum<keepdims = 0>(down)
    played = Cast<to = 7>(total)
    scaled = Mul(played, turns)
    count = Add(scaled, start)
    logits = Loop(count, yes, hand) <
        body = again (int64 turn, bool going, float[batch, 52] before)
            => (bool still, float[batch, 52] after) {
            still = Identity(going)
            after = Neg(before)
        }
    >
}
"""


def write_graph(path, text, rules, numbers, **metadata):
    for name, number in numbers.items():
        text = text.replace(name, str(number))
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 18]>' + text)
    write_policy(path, model, Metadata.of([rules], envs.layout_of(rules, "hand"), **metadata))
    return path


def remembering(path, rules, **metadata):
    targets = rules.actions // len(rules.deck.cards)
    return write_graph(path, REMEMBERING, rules, {"TARGETS": targets}, **metadata)


def linear(path, layout, **metadata):
    """Whole-number weights on what is above 0, so that many moves tie, and exactly."""
    text = """policy (float[batch, width] observation) => (float[batch, actions] logits) {
        marks = Sign(observation)
        logits = MatMul(marks, weights)
    }"""
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 18]>' + text)
    weights = np.random.default_rng(0).random((layout.width, layout.rules.actions)) < 0.05
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype("f4"), "weights"))
    write_policy(path, model, Metadata.of([layout.rules], layout, **metadata))
    return path
