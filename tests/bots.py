"""Bots as users write them, for `bots:Name`."""

import os

import numpy as np

from parlour import envs


class Lowest:
    def move(self, position):
        view = envs.read_position(position)
        return view.rules.move_of(view.mask.argmax(), view.seat)


class LowestInBatches:
    encoding = "history"

    def act(self, observations, masks):
        return masks.argmax(1)


class Cheat(LowestInBatches):
    name = "=cmd<script>\x1b[2J[bold]$x^$"

    def act(self, observations, masks):
        return masks.argmin(1)


class Crash:
    def move(self, position):
        raise KeyError("oops")


class Remembering:
    """Its every move depends on every observation that its seat has had in this hand."""

    encoding = "history"

    def initial_state(self, count):
        return np.ones((count, 1), np.int64)

    def act(self, observations, masks, state):
        seen = (observations * 1000).round() @ np.arange(1.0, observations.shape[1] + 1)
        state = (31 * state + seen.astype(np.int64)[:, None]) % 1_000_003
        return (masks.cumsum(1) > state % masks.sum(1, keepdims=True)).argmax(1), state


class Noisy(LowestInBatches):
    def __init__(self):
        print("made")

    def act(self, observations, masks):
        print("thinking")
        os.write(1, b"from a compiled library\n")
        return super().act(observations, masks)
